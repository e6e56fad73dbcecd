"""Reading ground truth and aligning it in time."""
