"""Fusion of several cameras' gaze estimates into one estimate per person, without ROS."""
