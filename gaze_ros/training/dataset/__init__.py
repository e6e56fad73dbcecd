"""Training samples and their shard files."""
