"""The `gaze-ros` command: argument parsing and console output, one module per subcommand."""
