"""Objects from a robot's perception: fixed frame, association, expiry and limits."""

import numpy as np
import pytest

from gaze_ros.attention.object_map import ObjectMap, ObjectObservation
from gaze_ros.attention.targets import MAX_TARGETS, Target
from gaze_ros.errors import InputError


def create_observation(label, x, stamp_s=1, **fields):
    target = Target.create_sphere((x, 0, 1), 0.05, "camera")
    return ObjectObservation(label, target, stamp_s * 10**9, stamp_s, **fields)


def lookup_fixed_pose(frame, stamp_ns):
    """The camera moves along x at 1 m/s, and TF covers the first 5 s."""
    if stamp_ns > 5e9:
        raise InputError("extrapolation")
    pose = np.eye(4)
    pose[0, 3] = stamp_ns / 1e9
    return "odom", pose


def add_message(objects, *observations):
    objects.add(observations)
    objects.resolve_pending(lookup_fixed_pose)
    return {name: target.pose[0, 3] for name, target in objects.targets.items()}


def test_object_is_transformed_at_its_stamp_unless_frame_locked():
    objects = ObjectMap()
    locked = create_observation("tray", 0.5)._replace(stamp_ns=None)
    assert add_message(objects, create_observation("cup", 0.5, 2), locked) == {
        "cup": 2.5,
        "tray": 0.5,
    }
    assert [target.frame for target in objects.targets.values()] == ["odom", "camera"]
    assert objects.pop_has_changed() and not objects.pop_has_changed()


def test_anonymous_objects_keep_names_when_camera_moves_and_order_changes():
    objects = ObjectMap()
    add_message(objects, *(create_observation("cup", x, is_anonymous=True) for x in (0, 1)))
    moved = (create_observation("cup", x, 2, is_anonymous=True) for x in (3, 0.1, -1))
    assert add_message(objects, *moved) == pytest.approx({"cup": 1, "cup_2": 2.1, "cup_3": 5})


def test_observation_ahead_of_tf_keeps_previous_pose_or_reports_error():
    objects = ObjectMap()
    objects.add([create_observation("cup", 0, 5)])
    late = (create_observation(label, 0, 6) for label in ("cup", "pen"))
    assert add_message(objects, *late) == {"cup": 5}
    assert objects.errors == {"pen": "extrapolation"}
    objects.resolve_pending(lambda frame, stamp_ns: ("odom", np.eye(4)))
    assert objects.targets.keys() == {"cup", "pen"} and not objects.errors


@pytest.mark.parametrize(("stamp_s", "is_kept"), [(0.5, False), (4, True), (7, True), (7.1, False)])
def test_object_expires_after_lifetime_and_when_time_jumps_back(stamp_s, is_kept):
    objects = ObjectMap()
    add_message(
        objects, create_observation("cup", 0, 5, lifetime_s=2), create_observation("pen", 0)
    )
    objects.remove_expired(stamp_s)
    assert objects.get_labels() == ({"cup", "pen"} if is_kept else {"pen"})


def test_object_count_is_bounded():
    objects = ObjectMap()
    for batch in range(3):
        for stamp_s in (1, 9):
            labels = [f"{batch}_{stamp_s}_{index}" for index in range(600)]
            add_message(objects, *(create_observation(label, 0, stamp_s) for label in labels))
    assert len(objects.targets) == MAX_TARGETS and "2_1_599" in objects.targets
    assert len(objects.get_labels()) <= 2 * MAX_TARGETS
