# `snakemake --cores 1 benchmark`: each method beside its peers, on one thread, in one run.
benchmarks:
  speed_linear:
    about: Both estimators with given lags, beside VAR-LiNGAM's default and its fastest setting.
    generator: cgp
    grid:
      - {n_variables: 5, n_steps: 500, lags: 5}
      - {n_variables: [20, 50], n_steps: 2000, lags: 3}
      - {n_variables: 100, n_steps: 2000, lags: 2}
    seeds: 3
    methods: [cgp_paper, cgp, svar, varlingam, varlingam_ica]
    up_to: {cgp_paper: {n_variables: 20}}
    figures: [time_by_variables]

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
    seeds: 2
    methods: [cgp_paper, cgp, svar, varlingam, varlingam_ica]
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
