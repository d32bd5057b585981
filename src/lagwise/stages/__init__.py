"""One small module for each rule of the workflow, with a function `run`."""
