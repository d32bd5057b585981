# Hidden drivers, beside LPCMCI. Keys are explained in README.md.
name: drivers
seeds: 10
seed_block: 10
timeout: 900

experiments:
  delayed:
    about: One driver that reaches every variable, each after 0 to 3 steps.
    generator: delayed_drivers
    settings: {n_steps: 1500, lags: 2, n_drivers: 1, longest_delay: 3, noise: power}
    grid: {n_variables: [8, 12, 20, 30]}
    methods: [discover_default, svar_no_drivers, lpcmci_strict, pcmci]
    up_to:
      svar_no_drivers: {seeds: 3}
      lpcmci_strict: {seeds: 3, n_variables: 8}
      pcmci: {seeds: 3, n_variables: 12}
    score_failures: true
    figures: [delayed_drivers]

  small:
    about: Two drivers, each of two or three of the eight variables, at once or after a step.
    generator: delayed_drivers
    settings: {n_steps: 1500, lags: 2, n_variables: 8, n_drivers: 2, longest_delay: 1}
    grid: {reach: [2, 3]}
    together: [reach]
    methods: [discover_default, svar_no_drivers, lpcmci, lpcmci_strict]
    up_to: {lpcmci: &few {seeds: 3}, lpcmci_strict: *few}
    score_failures: true
    figures: [small_drivers]

  more_rows:
    about: The same truths at ten times the rows, with a driver and with none.
    generator: delayed_drivers
    settings: {lags: 2, n_variables: 12, longest_delay: 3}
    grid: {n_drivers: [0, 1], n_steps: [1500, 15000]}
    together: [n_drivers, n_steps]
    methods: [discover_default]
    score_failures: true

  dense:
    about: Dense graphs with no hidden driver.
    generator: free_lags
    settings: {n_steps: 1500, lags: 2, n_variables: 10, density: 0.5, lagged_parents: 1.5}
    methods: [discover_default]

  networks:
    about: Processes that share a hidden driver, or base rates in 300 short recordings.
    generator: driven_influence
    settings: {lags: 2, n_sequences: 300, n_slices: 10}
    grid: {kind: [none, persistent, white, delayed, base_rates]}
    together: [kind]
    methods: [din, din_no_drivers, lagged_regression]
    up_to: {din_no_drivers: *few}
