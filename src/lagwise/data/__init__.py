"""Tables in and out, the container for series, and masks."""
