"""The experiments of Kacete et al. (2016), on rendered people held out from training."""
