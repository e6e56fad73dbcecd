"""One tree format, one trainer and one set of kernels, for the cascade and the forest."""
