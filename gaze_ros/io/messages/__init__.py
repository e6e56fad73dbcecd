"""ROS messages, built and parsed without ROS."""
