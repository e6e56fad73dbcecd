"""attention_node as a process: targets, TF, markers, calibration and the example."""

import math
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from gaze_ros import GazeEstimator
from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.geometry.rotations import angles_to_rotation, compute_angle
from gaze_ros.io.messages.builders import build_transform, create_header
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.serialization import create_message
from gaze_ros.io.profiles import load_profile
from support.attention import CAMERA, SEAT_POSITION, AttentionNodeDriver, create_gaze_ray
from support.live_nodes import (
    cycle_frames,
    request_gazes,
    sort_left_to_right,
    start_gaze_node,
    to_xyz,
)
from support.paths import FIXTURES_DIRECTORY, REPOSITORY_ROOT

CUP = (0.5, 0.3, 0.5)
TARGETS = """
cup: {shape: sphere, frame: optical, position: [0.5, 0.3, 0.5], radius: 0.05}
tv: {shape: screen, position: [-0.6, 0, 0], size: [0.4, 0.2], pixels: [800, 400]}
"""


@pytest.fixture
def targets(tmp_path):
    (path := tmp_path / "targets.yaml").write_text(TARGETS)
    return path


def test_outputs_follow_gazes_and_target_services(harness, targets):
    from tf2_msgs.msg import TFMessage
    from visualization_msgs.msg import Marker, MarkerArray

    from gaze_ros.srv import AddTargets, RemoveTargets

    transforms = harness.collect(TFMessage, "tf")
    markers = harness.collect(MarkerArray, "markers")
    driver = AttentionNodeDriver(harness, targets=targets)
    gaze_rays = create_gaze_ray(CUP), create_gaze_ray((-0.5, -0.05, 0), "b", (-0.5, 0, 1))
    harness.wait_until(
        lambda: transforms and markers and driver.events, lambda: driver.publish_gazes(*gaze_rays)
    )
    result = driver.publish_gazes(
        *gaze_rays, create_gaze_ray(CUP, "broken", (math.nan, 0, 1)), count=6
    )
    at_cup, at_tv = result.attentions
    assert (at_cup.target, at_cup.has_pixel, at_tv.target) == ("cup", False, "tv")
    assert at_cup.probability > 0.9 and at_cup.dwell > 0.55 and not result.unplaced
    assert np.linalg.norm(to_xyz(at_cup.point) - CUP) == pytest.approx(0.05)
    assert at_tv.has_pixel and list(at_tv.pixel) == pytest.approx([199.5, 99.5])
    focus = transforms[-1].transforms[1]
    assert focus.child_frame_id == "focus_b"
    np.testing.assert_allclose(to_xyz(focus.transform.translation), (-0.5, -0.05, 0), atol=1e-6)
    marker_by_key = {
        (marker.ns, marker.id): marker for array in markers for marker in array.markers
    }
    assert marker_by_key["target_cup", 0].color.a > 2 * marker_by_key["target_robot", 0].color.a
    assert (
        marker_by_key["target_tv", 1].text == "tv"
        and marker_by_key["focus_b", 0].pose.position == at_tv.point
    )

    rejected = harness.call(
        AddTargets, "add_targets", yaml="pen: {shape: box, frame: hand, size: 1}"
    )
    assert not rejected.success and "'pen': size is 1" in rejected.message
    assert not harness.call(RemoveTargets, "remove_targets", names=["cup", "pen"]).success
    assert driver.publish_gazes(create_gaze_ray(CUP)).attentions[0].target == "cup"
    assert harness.call(RemoveTargets, "remove_targets", names=["cup"]).success
    assert driver.publish_gazes(create_gaze_ray(CUP)).attentions[0].target == ""
    deleted = ("target_cup", Marker.DELETE)
    harness.wait_until(
        lambda: (
            deleted in {(marker.ns, marker.action) for array in markers for marker in array.markers}
        )
    )

    pen = "pen: {shape: sphere, frame: hand, radius: 0.1}"
    assert harness.call(AddTargets, "add_targets", yaml=pen).success
    assert driver.publish_gazes(create_gaze_ray(CAMERA), count=4).unplaced == ["pen"]
    cause = "TF cannot place" if find_spec("tf2_ros") else "needs tf2_ros"
    harness.wait_until(
        lambda: "target 'pen' is left out" in driver.process.log and cause in driver.process.log
    )

    # The input timeout ends the active events.
    harness.wait_until(
        lambda: (
            [event.started for event in driver.events if event.kind == event.EYE_CONTACT]
            == [True, False]
        )
    )


def test_invalid_targets_file_stops_node(harness, targets):
    targets.write_text(TARGETS.replace("radius", "size"))
    process = harness.start("attention_node", targets=targets)
    assert process.wait_for_exit() == 1
    assert "target 'cup': 'size' is not a field" in process.log


def test_moving_target_and_camera_are_resolved_at_image_stamp(harness, targets):
    pytest.importorskip("tf2_ros", reason="needs an installed ROS 2: the wheels have no tf2_ros")

    targets.write_text("cup: {shape: sphere, frame: cart, position: [0, 0.2, 0], radius: 0.03}")
    driver = AttentionNodeDriver(harness, targets=targets, tf_wait=2, tf_tolerance=0.25)

    def process_frame():
        """Pan the camera by 10° and move the cart by 0.2 m. TF arrives after the gaze."""
        pan = angles_to_rotation(10 * (driver.frame_index % 5), 0)
        cart = np.array([0.2 * (driver.frame_index % 3), 0, 0.4])
        cup = (cart + (0, 0.2, 0)) @ pan
        header = driver.send_gazes(create_gaze_ray(cup, origin=SEAT_POSITION @ pan))
        harness.spin(0.03)
        world = create_header(driver.frame_index * 10**8, "world")
        transforms = [
            build_transform(world, "optical", (0, 0, 0), matrix_to_quaternion(pan)),
            build_transform(world, "cart", cart, (0, 0, 0, 1)),
        ]
        harness.publish({"/tf": create_message(TF_MESSAGE, transforms)})
        return driver.get_result(header), cup

    harness.wait_until(lambda: not process_frame()[0].unplaced)
    for result, cup in (process_frame() for _ in range(15)):
        assert result.attentions[0].target == "cup"
        assert np.linalg.norm(to_xyz(result.attentions[0].point) - cup) == pytest.approx(0.03)
    assert harness.set_parameter("tf_wait", 0.0, "attention_node").successful
    assert [driver.publish_gazes().unplaced for _ in range(3)] == [[], [], ["cup"]]


def test_live_calibration_corrects_one_person(harness, tmp_path, monkeypatch):
    from sensor_msgs.msg import PointCloud2

    from gaze_ros.msg import AttentionArray, AttentionEvent
    from gaze_ros.srv import Calibrate, UseProfile

    # The person on the left looks at the camera, so a mark 11 cm beside it is a known bias.
    (path := tmp_path / "t.yaml").write_text(
        "mark: {shape: box, position: [0.11, 0, 0], size: [0.01, 0.01, 0.01]}"
    )
    monkeypatch.setenv("GAZE_ROS_PROFILES", str(tmp_path / "profiles"))
    results = harness.collect(AttentionArray, "attention")
    events = harness.collect(AttentionEvent, "attention_events")
    clouds = harness.collect(PointCloud2, "points")
    harness.start("attention_node", targets=path)
    start_gaze_node(harness)
    frames = cycle_frames()

    def process_frame():
        return sort_left_to_right(request_gazes(harness, next(frames)))

    harness.wait_until(
        lambda: results and len(results[-1].attentions) == 2 and clouds, process_frame
    )
    points = np.frombuffer(clouds[-1].data, "f4").reshape(-1, 4)
    assert np.linalg.norm(points[:, :3] - to_xyz(process_frame()[0].origin), axis=1).min() < 0.02
    assert "choose from the people" in harness.call(Calibrate, "calibrate", name="ann").message

    person = process_frame()[0].id
    client = harness.node.create_client(Calibrate, "calibrate")
    harness.wait_until(client.service_is_ready)
    future = client.call_async(Calibrate.Request(name="ann", id=person, targets=["mark"]))
    harness.wait_until(future.done, process_frame)
    response = future.result()
    assert response.success and response.error_after < response.error_before / 2, response.message
    assert [file.name for file in (tmp_path / "profiles").iterdir()] == ["ann.yaml"]
    assert load_profile("ann").model_id == GazeEstimator().model_id
    harness.wait_until(
        lambda: (
            [event.started for event in events if event.kind == event.CALIBRATION_PROMPT]
            == [True, False]
        )
    )
    left, right = process_frame()
    assert (left.profile, right.profile) == ("ann", "") and right.direction == right.raw_direction
    to_mark = (0.11, 0, 0) - to_xyz(left.origin)
    assert compute_angle(to_xyz(left.direction), to_mark) < compute_angle(
        to_xyz(left.raw_direction), to_mark
    )

    assert "exists" in harness.call(Calibrate, "calibrate", name="ann", id=person).message
    for invalid_name in ("bob", str(tmp_path / "profiles/ann.yaml")):
        assert not harness.call(UseProfile, "use_profile", id=person, name=invalid_name).success
    assert (
        harness.call(UseProfile, "use_profile", id=person).success
        and process_frame()[0].profile == ""
    )
    assert not harness.set_parameter("profile", "bob").successful
    assert (
        harness.set_parameter("profile", "ann").successful and process_frame()[1].profile == "ann"
    )

    for version in (1, 2):
        stored = FIXTURES_DIRECTORY / f"profile_version_{version}.yaml"
        (tmp_path / f"profiles/v{version}.yaml").write_bytes(stored.read_bytes())
    rejected = harness.call(UseProfile, "use_profile", id=person, name="v2")
    assert not rejected.success and "model 0123456789ab" in rejected.message
    assert "model 0123456789ab" in harness.set_parameter("profile", "v2").reason
    assert [gaze.profile for gaze in process_frame()] == ["", "ann"]
    unchecked = harness.call(UseProfile, "use_profile", id=person, name="v1")
    assert unchecked.success and "does not record its model" in unchecked.message
    assert process_frame()[0].profile == "v1"
    assert not harness.call(Calibrate, "calibrate", name="cut short", id=person).success


def test_profile_of_another_model_stops_gaze_node(harness):
    process = harness.start(profile=FIXTURES_DIRECTORY / "profile_version_2.yaml")
    assert process.wait_for_exit() == 1
    assert "calibrated with model 0123456789ab" in process.log


def test_example_returns_eye_contact_and_follows_gaze(harness, targets):
    from sensor_msgs.msg import JointState

    example = REPOSITORY_ROOT / "examples/robot_head.py"
    harness.run([sys.executable, str(example), "--ros-args", "-r", f"__ns:={harness.namespace}"])
    commands = harness.collect(JointState, "head_command")
    driver = AttentionNodeDriver(harness, targets=targets)
    other_person = create_gaze_ray((-0.6, 0, 0), "b")
    for point, pan_and_tilt in ((CAMERA, (45, 0)), (CUP, (-43, 23))):
        harness.wait_until(
            lambda expected_deg=pan_and_tilt: (
                commands and np.allclose(np.degrees(commands[-1].position), expected_deg, atol=3)
            ),
            lambda point=point: driver.publish_gazes(
                other_person, create_gaze_ray(point, origin=(-1, 0, 1))
            ),
        )
    assert list(commands[0].position) == pytest.approx([math.pi / 4, 0])
