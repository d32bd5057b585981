# The methods that an experiment may list. A study's own `methods:` adds to these or changes them.
# `effort` is a generous guess at the seconds that a small fit takes; it sizes cluster requests.

# Continuous series
cgp_paper: &cgp_paper
  label: CGP-LiNGAM, as published
  colour: "#e69f00"
  function: lagwise.methods.cgp:fit
  kernels: discovery
  settings: {method: paper}
cgp_paper_naic:
  <<: *cgp_paper
  settings: {method: paper, lags: auto, min_lags: 2, max_lags: 6}
cgp: &cgp
  label: CGP-LiNGAM, joint
  colour: "#0072b2"
  function: lagwise.methods.cgp:fit
  kernels: discovery
cgp_unchecked:
  <<: *cgp
  settings: {check_stationarity: false}
oracle:
  label: Oracle, told the true edges
  colour: "#000000"
  function: lagwise.methods.cgp:fit
  kernels: discovery
  told: [edges]
svar:
  label: Structural VAR
  colour: "#009e73"
  function: lagwise.methods.svar:fit
  kernels: discovery
svar_no_drivers:
  label: Structural VAR, blind to drivers
  colour: "#a1d99b"
  function: lagwise.methods.svar:fit
  kernels: discovery
  settings: {allow_drivers: false}
discover: &discover
  label: discover
  colour: "#56b4e9"
  function: lagwise.methods.discovery:fit
  kernels: discovery
  settings: {max_lags: 10}
  effort: 3
discover_6:
  <<: *discover
  settings: {max_lags: 6}
lagwise:
  label: lagwise
  colour: "#0072b2"
  function: lagwise.methods.dataset:fit
  kernels: discovery
  effort: 60
varlingam: &varlingam
  label: VAR-LiNGAM, default
  colour: "#d55e00"
  function: lagwise.baselines.varlingam:fit
  environment: lingam
  effort: 30
varlingam_scaled:
  <<: *varlingam
  settings: {standardise: true}
varlingam_direct:
  <<: *varlingam
  label: VAR-LiNGAM, unpruned
  colour: "#a50f15"
  settings: {criterion: null, prune: false}
varlingam_ica: &varlingam_ica
  <<: *varlingam
  label: VAR-LiNGAM, ICA unpruned
  colour: "#cc79a7"
  settings: {criterion: null, prune: false, ica: true}
  effort: 2
varlingam_ica_scaled:
  <<: *varlingam_ica
  settings: {criterion: null, prune: false, ica: true, standardise: true}
dynotears:
  label: DYNOTEARS
  colour: "#6a3d9a"
  function: lagwise.baselines.dynotears:fit
  environment: causalnex
  effort: 60
pcmci:
  label: PCMCI+
  colour: "#8c6d31"
  function: lagwise.baselines.pcmci:fit
  environment: tigramite
  effort: 60

# Controls
correlation:
  label: Absolute correlation
  colour: "#737373"
  function: lagwise.baselines.controls:correlation
every_edge:
  label: Every edge
  colour: "#bdbdbd"
  function: lagwise.baselines.controls:every_edge

# Influence networks
hill_climbing: &hill_climbing
  label: pgmpy hill climbing
  colour: "#6a3d9a"
  function: lagwise.baselines.hill_climbing:fit
  environment: pgmpy
  effort: 90
hill_climbing_quick:
  <<: *hill_climbing
  label: pgmpy hill climbing, quick counts
  settings: {quick_counts: true}
lagged_regression:
  label: Lagged regression
  colour: "#8c6d31"
  function: lagwise.baselines.regression:fit
