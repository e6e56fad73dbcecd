"""Analysis of recordings: attention tables, ELAN annotations and reports, without ROS."""
