"""Estimation and calibration on recordings, without ROS."""
