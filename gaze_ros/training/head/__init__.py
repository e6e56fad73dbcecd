"""Training data and trainer of the head stage."""
