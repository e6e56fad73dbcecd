"""Every output accepts a face without eye landmarks, and reports no value for them."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gaze_ros.attention.sight import Sight
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.messages.serialization import deserialize
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs import hri_face
from gaze_ros.outputs.bag_writer import ResultsBagWriter
from gaze_ros.outputs.csv_writer import ResultsCsvWriter
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.vision.face import Face
from gaze_ros.vision.head.anatomy import FACE_AXES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FRAME = Frame(10**9, np.zeros((240, 320, 3), np.uint8), Camera(300, 300, 160, 120), calibrated=True)
PROFILE_ROTATION = angles_to_rotation(90, 0) @ FACE_AXES
HEAD = Face(
    id=1,
    box=(60, 40, 200, 160),
    pupils=np.full((2, 2), np.nan),
    eyelids=np.full((2, 8, 2), np.nan),
    origin=np.array([0.0, 0.0, 1.0]),
    gaze=PROFILE_ROTATION[:, 0],
    sigma=25.6,
    covariance=np.diag([20.0, 16.0]) ** 2,
    head_rotation=PROFILE_ROTATION,
    openness=np.full(2, np.nan),
    confidence=0.9,
    depth_used=True,
    eyes_seen=False,
)


def test_overlay_has_one_gray_arrow_from_the_sellion():
    overlay = draw_overlay(FRAME, [HEAD])
    inside_box = overlay[45:195, 65:255]
    pixels = np.argwhere(inside_box.any(axis=2))[:, ::-1] + (65, 45)
    assert pixels.min(axis=0) == approx((160, 113), abs=3)
    assert pixels.max(axis=0) == approx((220, 127), abs=3)
    assert (inside_box == inside_box[..., :1]).all()
    assert not overlay[:, :55].any()


def test_csv_cells_of_the_eyes_are_empty():
    stream = io.StringIO()
    ResultsCsvWriter(stream).write(FRAME, [HEAD])
    (row,) = csv.DictReader(io.StringIO(stream.getvalue()))
    assert {name for name, cell in row.items() if not cell} == {
        *("pupil0_x", "pupil0_y", "pupil1_x", "pupil1_y", "openness0", "openness1", "file")
    }


def test_only_the_sellion_is_a_valid_landmark():
    landmarks = hri_face.compute_landmarks(FRAME, HEAD)
    assert np.flatnonzero(landmarks.any(axis=1)).tolist() == [27]


@pytest.mark.parametrize("roll_deg", [-30, 0, 30])
def test_aligned_crop_uses_head_roll(roll_deg):
    image = np.random.default_rng(0).integers(0, 256, FRAME.image.shape, np.uint8)
    frame = replace(FRAME, image=image)
    rotation = angles_to_rotation(0, 0, roll_deg)
    head = replace(HEAD, head_rotation=rotation @ FACE_AXES)
    eye_offsets = np.outer((-0.03, 0.03), rotation[:, 0])
    face = replace(head, pupils=frame.camera.project(head.origin + eye_offsets))
    crop, expected = (hri_face.crop_face(frame, item, aligned=True) for item in (head, face))
    assert np.abs(crop.astype(int) - expected).mean() < 1


def test_bag_has_nan_eyes_and_a_head_label(tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        ResultsBagWriter(bag).write(FRAME, [HEAD])
    with open_bag(tmp_path / "bag") as bag:
        messages = {
            record.topic: deserialize(record.data, record.msgtype)
            for record in bag.read_records(bag.types)
        }
    (gaze,) = messages["/gazes"].gazes
    assert np.isnan([*gaze.pupils, *gaze.openness]).all() and not gaze.eyes_seen
    assert messages["/markers"].markers[-1].text == f"{gaze.id} (head)"


def test_gaze_ray_uses_the_known_openness():
    assert np.isnan(Sight.of(HEAD).openness) and Sight.of(HEAD).is_head_only
    for openness in ([np.nan, 0.5], [0.5, np.nan]):
        assert Sight.of(replace(HEAD, openness=np.array(openness))).openness == 0.5
