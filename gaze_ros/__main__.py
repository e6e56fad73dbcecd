"""`python -m gaze_ros` is the `gaze-ros` command."""

import sys

from gaze_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
