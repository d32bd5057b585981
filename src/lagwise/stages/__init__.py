"""One small script for each rule of the workflow."""
