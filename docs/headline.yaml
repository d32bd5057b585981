# The README's figures, which refresh.py works out as the mean of `show` over the fits of `where`.
# The first of the `methods` is ours.
Edge F1 on 15 kinds of untidy table:
  of: untidy/edges
  show: f1
  where:
    kind: [daily, yearly, unnamed_cycle, trend, shift, summed, walks, subjects, delays, faults,
           log_normal, log_yearly_gaps, cycle_drift_shift, volatility, sensor_noise]
  methods: [discover_default, pcmci, varlingam, pcmci_adjusted]
Edge F1 on curved effects:
  {of: curves/curved, show: f1, methods: [discover_default, cdnots, pcmci]}
Edge F1 on graphs that switch between regimes:
  of: regimes/changing
  show: f1
  where: {kind: [in_turn, recurring]}
  methods: [discover_default, castor_sensitive]
Edge F1 under a hidden driver with delays:
  of: drivers/delayed
  show: f1
  where: {n_variables: [8]}
  methods: [discover_default, lpcmci_strict]
SNR of the graph in dB, on the first paper's two grids:
  {of: "paper/cgp_[ac][bo]*", show: snr, methods: [cgp, cgp_paper, varlingam_ica, varlingam]}
SNR in dB with 30% of cells missing:
  {of: paper/gaps_30, show: snr, where: {share: [0.3]}, methods: [cgp, varlingam]}
CPU seconds for 100 variables and 2,000 steps:
  of: quick/speed_linear
  show: seconds
  where: {n_variables: [100]}
  methods: [svar, varlingam_ica, varlingam]
Edge F1 of an influence network from 100 sequences:
  of: paper/din
  show: f1
  where: {family: [additive], n_sequences: [100]}
  methods: [din, din_tree, hill_climbing_quick]
