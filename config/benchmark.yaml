# `snakemake --cores 1 benchmark`: each method beside its peers, on one thread, in one run.
benchmarks:
  speed_linear:
    about: Both estimators with given lags, beside VAR-LiNGAM's default and its fastest setting.
    generator: cgp
    grid:
      - {n_variables: 5, n_steps: 500, lags: 5}
      - {n_variables: [20, 50], n_steps: 2000, lags: 3}
      - {n_variables: 100, n_steps: 2000, lags: 2}
    together: [n_variables]
    seeds: 5
    seed_block: 5
    methods: [cgp, svar, varlingam, varlingam_ica]
    up_to: {varlingam: &one {seeds: 1}, varlingam_ica: *one}
    figures: [time_by_variables]

  speed_small:
    about: The smallest of those over more seeds, with the published method at given lambdas.
    generator: cgp
    settings: {n_variables: 5, n_steps: 500, lags: 5}
    methods: [cgp_paper_given, cgp, svar, varlingam, varlingam_ica]
    seeds: 30
    seed_block: 30

  speed_wide:
    about: Five hundred variables.
    generator: cgp
    settings: {n_variables: 500, n_steps: 5000, lags: 2}
    seeds: 1
    methods: [cgp, svar]

  speed_long:
    about: Up to a million steps.
    generator: cgp
    settings: {n_variables: 5, lags: 3}
    grid: {n_steps: [1000, 10000, 100000, 1000000]}
    together: [n_steps]
    seeds: 1
    methods: [cgp, svar, varlingam, varlingam_ica]
    up_to: {varlingam: {n_steps: 10000}, varlingam_ica: {n_steps: 100000}}
    figures: [time_by_steps]

  speed_gaps:
    about: The cost of 30% of cells missing.
    generator: cgp
    grid:
      - {n_variables: 5, n_steps: 700, lags: 3}
      - {n_variables: 20, n_steps: 2000, lags: 3}
    masks: [{kind: cells, share: [0, 0.3]}]
    together: [share]
    seeds: 3
    methods: [cgp, svar]

  speed_em:
    about: Twenty EM iterations on each of three chains.
    generator: influence
    settings: &network {lags: 2, n_test: 50}
    grid: {n_sequences: [1000]}
    seeds: 3
    methods: [chain_em, hmmlearn_em]

  speed_networks:
    about: Whole fits of Table 1's network, beside pgmpy's hill climbing as it comes.
    generator: influence
    settings: *network
    grid: {n_sequences: [1000, 3000, 10000]}
    together: [n_sequences]
    seeds: 2
    methods: [din_aic, din, hill_climbing, hill_climbing_quick]
    up_to: {hill_climbing: {n_sequences: 1000}, hill_climbing_quick: {n_sequences: 1000}}
    figures: [time_by_sequences]

  speed_slices:
    about: Longer sequences.
    generator: influence
    settings: {<<: *network, n_sequences: 300}
    grid: {n_slices: [5, 20, 80]}
    together: [n_slices]
    seeds: 1
    methods: [din_aic, din]
    figures: [time_by_slices]

  speed_processes:
    about: Up to a hundred processes.
    generator: influence
    settings: {<<: *network, n_sequences: 1000}
    grid:
      - {n_processes: 10, n_edges: 15}
      - {n_processes: 30, n_edges: 45}
      - {n_processes: 100, n_edges: 150}
    seeds: 1
    methods: [din]
    figures: [time_by_processes]
