"""Messages, bags, videos and result files. Needs no ROS."""
