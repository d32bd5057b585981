"""Graphs that change over time."""
