"""Reading and writing ROS 1 and ROS 2 bags."""
