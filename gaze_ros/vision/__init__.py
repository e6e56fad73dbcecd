"""From an image to faces and their gaze. Knows nothing of ROS."""
