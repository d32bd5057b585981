"""Planning a study: its checked config, its shards and their fingerprints."""
