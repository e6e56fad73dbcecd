import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.vision.head.model_file import HEAD_FORMAT, SHIPPED_HEAD_MODEL, load_head_pose_model
from gaze_ros.vision.regression.model_file import SHIPPED_MODEL, write_component


def test_head_model_round_trips(tmp_path):
    with (tmp_path / "copy.npz").open("wb") as file:
        write_component(load_head_pose_model(), file, HEAD_FORMAT)
    with np.load(SHIPPED_HEAD_MODEL) as shipped, np.load(tmp_path / "copy.npz") as copy:
        assert set(copy) == set(shipped)
        assert all(np.array_equal(shipped[key], copy[key]) for key in shipped)
    assert SHIPPED_HEAD_MODEL.stat().st_size < 6e6


def test_gaze_model_is_rejected_as_head_model():
    with pytest.raises(InputError, match="train --head"):
        load_head_pose_model(SHIPPED_MODEL)


@pytest.mark.parametrize(
    ("key", "modify", "message"),
    [
        ("head_format_version", lambda _: 9, "head format is 9"),
        ("fine/window/side_px", lambda _: 50, "side_px is 50"),
        ("fine/window/extent", lambda _: 0.0, "extent is 0"),
        ("coarse/input_weights", lambda value: value[:, 1:], "coarse/input_weights has shape"),
        ("fine/hidden_bias", lambda value: value[1:], "fine/hidden_bias has shape"),
        ("fine/output_bias", lambda value: value * np.nan, "not finite"),
        ("voting/center/tests", lambda value: value + 5000, "voting/center/tests has index"),
        ("voting/variance_scale", lambda _: -1.0, "variance_scale is -1"),
    ],
)
def test_invalid_array_is_named(tmp_path, key, modify, message):
    with np.load(SHIPPED_HEAD_MODEL) as arrays:
        np.savez(tmp_path / "head.npz", **{**arrays, key: modify(arrays[key])})
    with pytest.raises(InputError, match=message):
        load_head_pose_model(tmp_path / "head.npz")
