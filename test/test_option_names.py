"""Messages name options as the interface in use spells them."""

import numpy as np
import pytest

from gaze_ros import option_names
from gaze_ros.errors import InputError
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.sources.depth_alignment import CameraImage, align_depth


@pytest.mark.parametrize(
    ("is_node", "expected_advice", "expected_name"),
    [
        (False, "use --depth-mode registered", "--rgb"),
        (True, "use the parameter depth_mode:=registered", "the parameter rgb_topic"),
    ],
)
def test_option_is_spelled_for_interface(monkeypatch, is_node, expected_advice, expected_name):
    monkeypatch.setattr(option_names, "_is_node_process", is_node)
    image = np.zeros((4, 4), np.uint16)
    with pytest.raises(InputError, match=expected_advice):
        align_depth(
            CameraImage(image, None, "depth"), CameraImage(image, None, "color"), Extrinsics()
        )
    assert option_names.format_option("rgb_topic", flag="--rgb") == expected_name
