"""A camera's topics, and ROS's conventions for their names."""

import re

# A message's role is also the topic on which gaze_node reads it.
COLOR = "rgb/image"
COLOR_INFO = "rgb/camera_info"
DEPTH = "depth/image"
DEPTH_INFO = "depth/camera_info"
TF = "/tf"
TF_STATIC = "/tf_static"

TRANSPORTS = ("/compressedDepth", "/zstd", "/compressed")
"""image_transport's topic suffixes, in order of preference: `compressed` is usually lossy."""


def is_rectified_topic(topic: str) -> bool:
    """Return whether `topic` is named as a rectified image, such as image_color_rect."""
    return re.search(r"[_/]rect(ified)?(_|/|$)", topic) is not None


def remove_transport_suffix(image_topic: str) -> str:
    """Return the base topic, on which image_transport publishes the raw images."""
    for suffix in TRANSPORTS:
        image_topic = image_topic.removesuffix(suffix)
    return image_topic


def get_camera_namespace(image_topic: str) -> str:
    """Return the namespace of the base topic of `image_topic`."""
    return remove_transport_suffix(image_topic).rpartition("/")[0]


def get_camera_info_topic(image_topic: str) -> str:
    """Return the CameraInfo topic for `image_topic`."""
    namespace = get_camera_namespace(image_topic)
    return f"{namespace}/camera_info" if namespace or image_topic.startswith("/") else "camera_info"
