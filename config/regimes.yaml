# Graphs that change over time, beside CASTOR and RPCMCI. Keys are explained in README.md.
name: regimes
seeds: 10
seed_block: 10
timeout: 900

experiments:
  changing:
    about: Eight variables whose graph changes, drifts or stays. The peers are told the largest lag.
    generator: regimes
    settings: {n_steps: 3000, lags: 2, n_variables: 8, noise: power}
    grid: {kind: [in_turn, recurring, flip, drift, steady]}
    together: [kind]
    methods: [discover_default, svar, castor, castor_sensitive]
    up_to: {castor: {seeds: 1}, castor_sensitive: &few {seeds: 3}}
    score_failures: true
    figures: [regimes]

  short:
    about: Series short enough for RPCMCI, which is told the numbers of regimes and of changes.
    generator: regimes
    settings: {n_steps: 600, lags: 2, n_variables: 8, noise: power}
    grid: {kind: [recurring]}
    methods: [discover_default, svar, rpcmci]
    up_to: {rpcmci: *few}
    score_failures: true

  long:
    about: Time against the number of steps.
    generator: regimes
    settings: {kind: recurring, lags: 2, n_variables: 8}
    grid: {n_steps: [3000, 12000, 48000]}
    together: [n_steps]
    seeds: 3
    methods: [discover_default]
    figures: [time_by_steps]

  untidy:
    about: The tables of untidy.yaml, each of which has one linear graph and no hidden driver.
    generator: untidy
    settings: {edges: true}
    grid:
      kind:
        [clean, daily, yearly, unnamed_cycle, trend, shift, summed, walks, subjects, delays, faults,
         log_normal, log_yearly_gaps, cycle_drift_shift, volatility, sensor_noise, working_day,
         bad_readings]
    together: [kind]
    methods: [discover_default]
    score_failures: true
