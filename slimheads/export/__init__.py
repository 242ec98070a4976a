"""A checkpoint -> files that other programs load, each checked against that checkpoint."""
