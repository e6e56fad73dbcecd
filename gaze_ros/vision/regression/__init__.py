"""The per-face pipeline: normalization, cascade, depth and forest voting."""
