"""Agreement of looks and events with intervals from a human coder."""
