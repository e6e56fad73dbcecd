"""The node parameters that launch files also declare as arguments.

They are separate from the nodes, whose imports would delay every launch by seconds.
"""

from __future__ import annotations

import math
from functools import partial

from gaze_ros.nodes.common.parameters import ParameterSpec

_create_read_only_spec = partial(ParameterSpec, read_only=True)

PROFILE_SPEC = ParameterSpec("", "The calibration profile of every person without an assigned one")
TARGETS_SPEC = _create_read_only_spec("", "A YAML file that maps names to gaze targets")
_RGB_TOPIC_SPEC = _create_read_only_spec("", "The bag's color topic; empty to detect it")

PLAYER_SPECS = {
    "input": _create_read_only_spec(
        "", "A bag, video, image, directory or /dev/videoN; empty for the demo recording"
    ),
    "rgb_topic": _RGB_TOPIC_SPEC,
    "depth_topic": _create_read_only_spec("", "The bag's depth topic; empty to detect it"),
    "speed": _create_read_only_spec(1.0, "Playback rate; 1 is real time", limits=(0.001, 1000)),
    "loop": ParameterSpec(False, "Restart at the end of the input, instead of exiting"),
    "restamp": _create_read_only_spec(True, "Shift the recorded stamps to the current time"),
    "wait_for_subscriber": _create_read_only_spec(
        True, "Start only when the color image has `subscribers` subscribers"
    ),
    "subscribers": _create_read_only_spec(1, "The number of subscribers to wait for"),
}
SCREEN_SPECS = {
    "screen_width": _create_read_only_spec(math.nan, "Width of the display area, in mm"),
    "screen_height": _create_read_only_spec(math.nan, "Height of the display area, in mm"),
    "camera_right": _create_read_only_spec(
        0.0, "Offset of the lens from the screen's center to the viewer's right, in mm"
    ),
    "camera_above": _create_read_only_spec(
        math.nan, "Height of the lens above the top edge of the display area, in mm"
    ),
    "camera_ahead": _create_read_only_spec(
        0.0, "Offset of the lens from the screen toward the viewer, in mm"
    ),
    "camera_tilt": _create_read_only_spec(
        0.0, "Downward pitch of the camera from the screen's normal, in degrees"
    ),
}
"""In the order of the fields of `Screen`. NaN marks a required parameter."""
RECORD_SPECS = {
    "out": _create_read_only_spec("", "The output bag"),
    "seconds": _create_read_only_spec(2.0, "Duration of each target, in seconds"),
    **SCREEN_SPECS,
}
SCORE_SPECS = {
    "bag": _create_read_only_spec("", "The bag that is replayed, with its recorded stamps"),
    "out": _create_read_only_spec("", "The output directory for the report"),
    "truth": _create_read_only_spec(
        "", "The ground truth: a CSV file, topic or TF frame; empty to detect it"
    ),
    "rgb_topic": _RGB_TOPIC_SPEC,
    "offset": _create_read_only_spec(0.0, "Seconds to add to the ground truth's stamps"),
    "between_rows": _create_read_only_spec(
        "auto", "The ground truth between its rows: auto, hold or interpolate"
    ),
    "face": _create_read_only_spec(
        "", "The face that ground truth without a position labels: nearest, leftmost or rightmost"
    ),
}
