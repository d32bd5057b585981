$schema: https://json-schema.org/draft/2020-12/schema
$ref: "#/$defs/config"
$defs:
  name: &name {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"}
  count: &count {type: integer, minimum: 1}
  whole: &whole {type: integer, minimum: 0}
  share: &share {type: number, minimum: 0, maximum: 1}
  positive: &positive {type: number, exclusiveMinimum: 0}
  size: &size {type: number, minimum: 0}
  flag: &flag {type: boolean}
  text: &text {type: string}
  names: &names {type: array, items: *text, uniqueItems: true}
  columns: &columns {type: [string, array], items: *text}
  order: &order {anyOf: [*count, {const: auto}]}
  edges: &edges
    type: array
    items: {type: array, minItems: 2, maxItems: 3, prefixItems: [*text, *text, *whole]}
  tiers: &tiers {type: array, items: *names}

  config:
    type: object
    additionalProperties: false
    properties:
      name: {<<: *name, default: study}
      seeds: {<<: *count, default: 30}
      seed_block: {<<: *count, default: 30}
      timeout: {<<: *positive, default: 1800}
      particles: {<<: *count, default: 512}
      environments: {<<: *text, default: .envs}
      experiments: &experiments
        type: object
        propertyNames: *name
        additionalProperties: {$ref: "#/$defs/experiment"}
        default: {}
      benchmarks: *experiments
      datasets: {<<: *experiments, additionalProperties: {$ref: "#/$defs/dataset"}}
      methods: {<<: *experiments, additionalProperties: {$ref: "#/$defs/method"}}
      figures: {<<: *experiments, additionalProperties: {$ref: "#/$defs/figure"}}

  experiment:
    type: object
    additionalProperties: false
    required: [generator, methods]
    properties:
      about: *text
      generator: {enum: [cgp, free_lags, hidden_drivers, influence]}
      settings: {type: object, default: {}}
      grid:
        type: [object, array]
        minItems: 1
        items: &grid {type: object, additionalProperties: {minItems: 1, uniqueItems: true}}
        additionalProperties: {minItems: 1, uniqueItems: true}
        default: {}
      masks:
        <<: &masks {type: array, minItems: 1, items: {<<: *grid, type: [string, object]}}
        default: [none]
      together: {<<: *names, default: []}
      methods: {<<: *names, minItems: 1}
      up_to:
        type: object
        additionalProperties: {type: object, additionalProperties: {type: number}}
        default: {}
      figures: {<<: *names, default: []}
      seeds: *count
      seed_block: *count
      timeout: *positive

  mask:
    type: object
    required: [kind]
    properties:
      kind: {enum: [none, cells, outages, variables]}
  mask_none:
    additionalProperties: false
    properties: {kind: *text}
  mask_cells:
    additionalProperties: false
    required: [share]
    properties: {kind: *text, share: &hidden {type: number, minimum: 0, exclusiveMaximum: 1}}
  mask_outages:
    additionalProperties: false
    required: [share]
    properties: {kind: *text, share: *hidden, length: *count}
  mask_variables:
    additionalProperties: false
    required: [count]
    properties: {kind: *text, count: *count}

  method:
    type: object
    additionalProperties: false
    properties:
      function: {type: string, pattern: "^[^:]+:\\w+$"}
      like: *name
      settings: {type: object, default: {}}
      environment: *text
      told: {type: array, items: {enum: [edges, layout]}, default: []}
      label: *text
      colour: {type: string, pattern: "^#[0-9a-fA-F]{6}$"}
      effort: {<<: *positive, default: 1}

  figure:
    type: object
    additionalProperties: false
    required: [kind, title]
    properties:
      kind: {enum: [lines, bars, heat_maps, orders]}
      title: *text
      caption: *text
      x: *text
      y:
        type: array
        minItems: 1
        items:
          enum: [snr, snr_all_lags, rmse, err_c, err_c_identifiable, err_e, right_order,
                 right_model, fitted_lags, kl, kl_error, latent_accuracy, f1, precision, recall,
                 auroc, shd, exact, found_edges, false_edges, n_parameters, seconds, peak_mb]
      column: *text
      where: {type: object, additionalProperties: {type: array}}
      log: *names
      spread: {enum: [se, sd, quartiles]}
    allOf:
      - {if: {properties: {kind: {const: lines}}}, then: {required: [x, y]}}
      - {if: {properties: {kind: {const: bars}}}, then: {required: [y]}}

  dataset:
    type: object
    additionalProperties: false
    required: [path]
    properties:
      about: *text
      truth: *text
      methods: *names
      masks: *masks
      timeout: *positive
      bootstrap: {<<: *whole, default: 0}
      bootstrap_block: {<<: *count, default: 50}
      # How the table is read
      path: *text
      time: *columns
      recording: *text
      columns: *columns
      exclude: *columns
      variable: *columns
      value: *columns
      log: {type: [boolean, string, array], items: *text}
      difference: {type: [boolean, string, array], items: *text}
      seasonal:
        anyOf:
          - &season {anyOf: [{enum: [day, week, year]}, *count]}
          - {type: array, items: *season}
      missing: {type: [string, number, array], items: {type: [string, number]}}
      date_format: *text
      delimiter: *text
      decimal: *text
      thousands: *text
      encoding: *text
      sheet: *text
      skip_rows: *whole
      no_header: *flag
      processes: {type: [string, object], additionalProperties: *names}
      # How it is fitted
      lags: *order
      max_lags: *count
      forbidden: *edges
      required: *edges
      tiers: *tiers
      settings: {type: object}
      seed: *whole

  generator_cgp:
    additionalProperties: false
    required: [n_steps, lags]
    properties:
      <<: &linear
        n_steps: *count
        lags: *count
        n_variables: {type: integer, minimum: 2}
        noise: {enum: [power, gaussian]}
        density: *share
        n_test: {type: integer, minimum: 50}
      law: {enum: [mixture, normal]}
      stabilise: *flag
  generator_free_lags:
    additionalProperties: false
    required: [n_steps, lags]
    properties: {<<: *linear, lagged_parents: *size}
  generator_hidden_drivers:
    additionalProperties: false
    required: [n_steps, lags]
    properties:
      n_steps: *count
      lags: *count
      n_variables: {type: integer, minimum: 3}
      n_drivers: *whole
      kind: {enum: [factors, market, river]}
      edges: *flag
      n_test: {type: integer, minimum: 50}
  generator_influence:
    additionalProperties: false
    required: [n_sequences, lags]
    properties:
      n_sequences: *count
      family: {enum: [additive, mixed, table]}
      n_processes: {type: integer, minimum: 2}
      n_slices: {type: integer, minimum: 2}
      n_latents: *count
      n_leaves: *count
      n_states: {type: integer, minimum: 2}
      n_edges: *whole
      max_parents: *count
      lags: *whole
      feedback: *flag
      n_test: *count

  # The settings of our own estimators, under the function that runs each.
  lagwise.methods.svar:fit: &free_lag_settings
    additionalProperties: false
    properties:
      <<: &linear_settings
        lags: *order
        min_lags: *count
        max_lags: *count
        forbidden: *edges
        required: *edges
        tiers: *tiers
        check_stationarity: *flag
        random_state: *whole
      allow_drivers: *flag
  lagwise.methods.discovery:fit: *free_lag_settings
  lagwise.methods.cgp:fit:
    additionalProperties: false
    properties:
      <<: *linear_settings
      method: {enum: [joint, paper]}
      lambda_1: &penalties {type: [number, array], minimum: 0, minItems: 1, items: *size}
      lambda_2: *penalties
      lambda_3: *penalties
      validation: *share
  lagwise.methods.influence:fit:
    additionalProperties: false
    properties:
      method: {enum: [joint, paper]}
      lags: {anyOf: [*whole, {const: auto}]}
      max_lags: *count
      n_latents: *order
      n_states: *order
      n_bins: {type: integer, minimum: 2}
      structure: {anyOf: [{enum: [search, none, tree, random]}, *edges]}
      max_parents: &cap {type: [integer, "null"], minimum: 0}
      max_edges: *cap
      forbidden: *edges
      required: *edges
      tiers: *tiers
      search_iterations: *cap
      n_restarts: *whole
      tabu_length: *whole
      criterion: {enum: [bic, aic, likelihood]}
      bic_divisor: *positive
      max_parameters: *cap
      pseudo_count: *size
      em_iterations: *count
      random_state: *whole
