"""Association, errors, metrics and confidence intervals."""
