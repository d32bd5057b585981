# Tables spoilt in one way each, with true edges and with none. Keys are explained in README.md.
name: untidy
seeds: 10
timeout: 300

experiments:
  edges: &untidy
    about: A sparse structural VAR, spoilt in one way at a time. The peers are told the largest lag.
    generator: untidy
    settings: {edges: true}
    grid:
      kind:
        [clean, daily, yearly, unnamed_cycle, trend, shift, summed, walks, subjects, delays, faults,
         log_normal, log_yearly_gaps, cycle_drift_shift, volatility, sensor_noise, working_day,
         panel, bad_readings, wide]
    together: [kind]
    methods:
      [discover_default, discover_unadjusted, pcmci, pcmci_adjusted, varlingam, varlingam_adjusted]
    up_to:
      pcmci: &two {seeds: 2}
      pcmci_adjusted: *two
      varlingam: &few {seeds: 3}
      varlingam_adjusted: *few
    score_failures: true
    figures: [untidy]

  no_edges:
    <<: *untidy
    about: The same kinds of table, in which no variable influences another.
    settings: {edges: false}
    up_to: {pcmci: &one {seeds: 1}, pcmci_adjusted: *one, varlingam: *few, varlingam_adjusted: *few}
    figures: [untidy_no_edges]
