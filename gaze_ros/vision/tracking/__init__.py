"""Multi-face tracking and gaze smoothing."""
