"""Training data and trainer of the built-in face detector."""
