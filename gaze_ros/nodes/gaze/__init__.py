"""gaze_node."""
