# Curved effects and mixed columns, beside Causal-TS and PCMCI+. Keys are explained in README.md.
name: curves
seeds: 30
timeout: 900

experiments:
  curved:
    about: Twelve curved effects and two products. The peers are told the largest lag.
    generator: curved
    settings: {n_steps: 1000, lags: 2, n_variables: 10, n_curves: 12, n_products: 2}
    methods: [discover_default, discover_2, svar, cdnots, cdnots_stationary, pcmci]
    up_to: {cdnots: &few {seeds: 3}, cdnots_stationary: *few}
    score_failures: true
    figures: [curves]

  mixed:
    about: Columns of six kinds. The peers see a category's codes and an angle's degrees as numbers.
    generator: mixed
    settings: {n_steps: 1500, lags: 2, n_variables: 10, n_edges: 12}
    methods: [discover_default, cdnots_stationary, pcmci]
    up_to: &peers {cdnots_stationary: *few}
    score_failures: true
    figures: [mixed_columns]

  structures:
    about: Three or four variables, joined by |x|, tanh, sine and cosine.
    generator: structures
    settings: {n_steps: 1000, lags: 2, noise: gaussian}
    grid: {kind: [fork, collider, mediator, diamond]}
    together: [kind]
    methods: [discover_default, cdnots_stationary, pcmci]
    up_to: *peers
    score_failures: true
    figures: [structures]

  lorenz96:
    about: Lorenz-96 on a ring of ten, read every 0.1 with errors of 0.1.
    generator: lorenz96
    settings: {n_steps: 500, lags: 2, n_variables: 10, interval: 0.1, noise: 0.1}
    grid: {forcing: [10, 40]}
    together: [forcing]
    seeds: 10
    methods: [discover_5, cdnots_stationary, pcmci, every_edge]
    up_to: *peers
    score_failures: true
    figures: [lorenz96]

  large:
    about: Curved effects among 50 variables.
    generator: curved
    settings: {n_steps: 2000, lags: 2, n_variables: 50}
    seeds: 3
    methods: [discover_default]
    score_failures: true

  linear:
    about: Linear tables, which should still get a linear model.
    generator: free_lags
    settings: {n_steps: 1000, lags: 2, n_variables: 8}
    grid: {noise: [power, gaussian]}
    together: [noise]
    methods: [discover_default]
