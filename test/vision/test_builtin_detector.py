"""The built-in detector and its model file."""

import cv2
import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.vision.detection.builtin_model import SHIPPED_DETECTOR_MODEL, load_detector_model
from gaze_ros.vision.detection.detection import DetectionMode
from gaze_ros.vision.detection.detectors import create_detector
from gaze_ros.vision.head.model_file import SHIPPED_HEAD_MODEL
from support.demo_recording import load_demo_frames, load_demo_ground_truth


@pytest.mark.parametrize(("scale", "gain"), [(0.2, 1), (0.3, 1), (0.45, 0.15), (1, 1)])
def test_eyes_are_located_at_any_scale_and_in_low_light(scale, gain):
    frame = load_demo_frames()[10]
    image = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    detections = create_detector("builtin").detect(
        cv2.convertScaleAbs(image, alpha=gain), DetectionMode.FULL
    )
    best = sorted(detections[:2], key=lambda detection: detection.box.center_px)
    expected = frame.camera.resize(scale, scale).project(load_demo_ground_truth()[0][10])
    for detection, midpoint in zip(best, expected, strict=True):
        assert detection.eyes.mean(axis=0) == pytest.approx(
            midpoint, abs=0.12 * detection.box.size_px
        )
        assert detection.eyes[0, 0] < detection.eyes[1, 0]


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (37, 38, 3), (240, 320)])
def test_blank_image_has_no_detection(shape):
    assert not create_detector("builtin").detect(np.full(shape, 90, np.uint8), DetectionMode.FULL)


def test_head_model_is_rejected_as_detector_model():
    with pytest.raises(InputError, match="train --detector"):
        load_detector_model(SHIPPED_HEAD_MODEL)


@pytest.mark.parametrize(
    ("key", "modify", "message"),
    [
        ("detector_format_version", lambda _: 9, "detector format is 9"),
        ("layers/count", lambda count: count - 1, "has 6 layers"),
        ("layers/0/weights", lambda value: value[1:], "layers/0/weights has shape"),
        ("layers/2/weights", lambda value: value[:, :, 1:], "layers/2/weights has shape"),
        ("layers/3/weights", lambda value: value.astype(float), "has dtype float64"),
        ("layers/6/bias", lambda value: value[1:], "layers/6/bias has shape"),
        ("layers/6/bias", lambda value: value * np.nan, "not finite"),
    ],
)
def test_invalid_detector_array_is_named(tmp_path, key, modify, message):
    with np.load(SHIPPED_DETECTOR_MODEL) as arrays:
        np.savez(tmp_path / "detector.npz", **{**arrays, key: modify(arrays[key])})
    with pytest.raises(InputError, match=message):
        load_detector_model(tmp_path / "detector.npz")
