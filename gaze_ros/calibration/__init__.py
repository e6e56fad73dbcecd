"""Personal calibration: profiles, sample collection and fitting."""
