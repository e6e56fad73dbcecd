"""Message type names, and constants of the ROS message formats."""

from __future__ import annotations

import struct
from enum import IntEnum

from gaze_ros.units import NANOSECONDS_PER_SECOND

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
DETECTION_3D_ARRAY = "vision_msgs/msg/Detection3DArray"
MARKER = "visualization_msgs/msg/Marker"
MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"

DEFAULT_FRAME_ID = "camera_optical_frame"
MAX_STAMP_NS = 2**31 * NANOSECONDS_PER_SECOND - 1
COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


class MarkerType(IntEnum):
    """Values of visualization_msgs/Marker's `type`."""

    ARROW = 0
    CUBE = 1
    SPHERE = 2
    CYLINDER = 3
    TEXT_VIEW_FACING = 9
    TRIANGLE_LIST = 11


class MarkerAction(IntEnum):
    """Values of visualization_msgs/Marker's `action`."""

    ADD = 0
    DELETE = 2
    DELETEALL = 3
