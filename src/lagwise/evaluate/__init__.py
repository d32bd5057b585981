"""Metrics that compare a fit with the truth."""
