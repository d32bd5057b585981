name: quick
seeds: 2
experiments:
  a:
    generator: cgp
    settings: {law: normal}
    grid: {n_steps: [500], lags: [2,3]}
    masks: [none, {kind: outages, share: [0.1]}]
    together: [lags]
    methods: [varlingam, varlingam_ica, pcmci, dynotears, correlation]
    figures: [cgp_1g]
  b:
    generator: influence
    settings: {lags: 2}
    seeds: 1
    grid: {n_sequences: 1000}
    methods: [hill_climbing, lagged_regression]
