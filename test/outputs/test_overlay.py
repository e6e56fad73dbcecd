"""Overlay drawing, checked against the projection of a synthetic face."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gaze_ros.geometry.camera import Camera
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.colors import get_person_color
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.vision.face import Face

CAMERA = Camera(300, 300, 160, 120)
BACKGROUND = np.full((240, 320, 3), (10, 20, 30), np.uint8)
PUPILS = np.array([[140.0, 120.0], [180.0, 120.0]])
FACE = Face(
    id=1,
    box=(60, 40, 200, 160),
    pupils=PUPILS,
    eyelids=np.repeat(PUPILS[:, None], 8, axis=1),
    origin=np.array([0.0, 0.0, 1.0]),
    gaze=np.array([0.0, 1.0, 0.0]),
    sigma=5,
    covariance=np.eye(2),
    head_rotation=np.eye(3),
    openness=np.ones(2),
    confidence=1,
    depth_used=True,
    eyes_seen=True,
)
IMAGE_FORMATS = {
    "bgr": np.copy,
    "reversed rgb": lambda bgr: bgr[..., ::-1].copy()[..., ::-1],
    "gray": lambda bgr: bgr[..., 1].copy(),
}


def draw_faces(*faces, image=BACKGROUND, names=None):
    return draw_overlay(Frame(0, image, CAMERA, calibrated=True), list(faces), names)


def compute_changed_mask(overlay):
    return (overlay != BACKGROUND).any(axis=2)


@pytest.mark.parametrize("image_format", IMAGE_FORMATS)
def test_overlay_is_a_bgr_copy(image_format):
    image = IMAGE_FORMATS[image_format](BACKGROUND)
    overlay = draw_faces(FACE, image=image)
    unchanged = (overlay == np.atleast_3d(image)).all(axis=2)
    assert overlay.shape == BACKGROUND.shape
    assert 0.8 < unchanged.mean() < 1
    assert np.array_equal(image, IMAGE_FORMATS[image_format](BACKGROUND))


def test_image_without_faces_is_unchanged():
    assert np.array_equal(draw_faces(), BACKGROUND)


def test_box_is_drawn_at_face_box():
    rows, columns = np.nonzero(compute_changed_mask(draw_faces(FACE))[45:])
    assert (columns.min(), columns.max(), 45 + rows.max()) == approx((60, 260, 200), abs=1)


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_arrows_extend_from_pupils_along_projected_gaze(direction):
    overlay = draw_faces(replace(FACE, gaze=np.array([*direction, 0.0])))
    pixels = np.argwhere(compute_changed_mask(overlay)[45:195, 65:255])[:, ::-1] + (65, 45)
    # A 0.2 m arrow at a distance of 1 m spans 60 pixels.
    endpoints = np.vstack([PUPILS, PUPILS + 60 * np.array(direction)])
    assert pixels.min(axis=0) == approx(endpoints.min(axis=0), abs=10)
    assert pixels.max(axis=0) == approx(endpoints.max(axis=0), abs=10)


@pytest.mark.parametrize("name", ["1", "abcde"])
def test_arrow_has_person_color(name):
    expected_bgr = 255 * np.array(get_person_color(name)[::-1])
    assert draw_faces(FACE, names=[name])[150, 140] == approx(expected_bgr, abs=1)


def test_arrow_is_gray_when_eyes_are_not_visible():
    assert draw_faces(replace(FACE, eyes_seen=False))[150, 140].tolist() == [160] * 3


def test_distance_without_depth_changes_only_the_label():
    difference = draw_faces(FACE) != draw_faces(replace(FACE, depth_used=False))
    assert difference[:40].any()
    assert not difference[42:].any()
