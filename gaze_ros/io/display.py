"""Detection of a graphical display."""

import os
import sys


def has_display() -> bool:
    """Return whether a window can be shown: on Linux, whether X11 or Wayland is configured."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
