"""The nonlinear VAR: curves, products, switches, counts and categories."""
