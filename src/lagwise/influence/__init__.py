"""Dynamic influence networks: inference, EM, scores and search."""
