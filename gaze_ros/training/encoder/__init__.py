"""Training of the encoder. Only `examples` can be imported without PyTorch."""
