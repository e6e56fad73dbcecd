"""A node that runs for days: bounded ids and TF frames, and run-time parameter changes."""

import numpy as np
import pytest

from gaze_ros.attention.tracker import Attention
from gaze_ros.errors import InputError
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.person_ids import DEFAULT_ID_POOL_SIZE, ID_QUARANTINE_S, PersonIdPool
from gaze_ros.io.messages.transforms import get_xyz
from gaze_ros.nodes.attention.focus_frames import FocusFrames
from support.live_nodes import FRAMES
from support.paths import FIXTURES_DIRECTORY

VISITOR_COUNT = 3200


def test_ids_are_bounded_and_a_visible_person_keeps_theirs():
    reused_ids = []
    pool = PersonIdPool("x_", on_reuse=reused_ids.append)
    results = [pool.assign_ids([track, 0], 10.0 * track) for track in range(1, VISITOR_COUNT)]
    visitor_ids = [visitor_id for visitor_id, _ in results]
    assert {resident_id for _, resident_id in results} == {"x_a"}
    assert visitor_ids[:2] == ["x_b", "x_c"]
    assert len(set(visitor_ids)) == DEFAULT_ID_POOL_SIZE - 1
    assert reused_ids == visitor_ids[DEFAULT_ID_POOL_SIZE - 1 :]


def test_pool_grows_instead_of_reusing_a_recent_id():
    pool = PersonIdPool(size=2)
    assert [pool.assign_ids([track], track) for track in range(3)] == [["a"], ["b"], ["c"]]
    assert pool.assign_ids([3, 0], ID_QUARANTINE_S + 1) == ["b", "a"]
    assert pool.assign_ids([1], ID_QUARANTINE_S + 1) == ["d"]


def test_pool_size_zero_never_reuses_an_id():
    pool = PersonIdPool(size=0)
    assert len({pool.assign_ids([track], 10.0 * track)[0] for track in range(2000)}) == 2000


def create_attention(person_id, point):
    return Attention(person_id, "", 1.0, 0.0, np.array([0.0, 0.0, 1.0]), point, None, 0.0)


def test_reused_id_overwrites_the_earlier_focus_once():
    frames = FocusFrames()

    def get_points(point, now_s):
        attentions = [create_attention("a", point)]
        message = frames.create_transforms(create_header(1, "optical"), attentions, now_s)
        return [get_xyz(stamped.transform.translation) for stamped in message.transforms]

    assert get_points(None, 0) == []
    assert get_points((1, 2, 3), 1) == [(1, 2, 3)]
    assert get_points(None, 60) == []
    assert get_points(None, 60 + ID_QUARANTINE_S) == [(0, 0, 1)] * 2
    assert get_points(None, 61 + ID_QUARANTINE_S) == []


def test_tf2_buffer_holds_bounded_frames_and_no_pose_of_an_earlier_person():
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs an installed ROS 2, for tf2_ros")
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time
    from tf2_msgs.msg import TFMessage

    from gaze_ros.io.messages import gaze_messages, serialization

    buffer = tf2_ros.Buffer()
    pool = PersonIdPool(size=20)
    focus_frames = FocusFrames()
    for track in range(1, 70):
        now_s = 10 * track
        header = create_header(now_s * 10**9, "optical")
        (person_id,) = pool.assign_ids([track], now_s)
        origin = np.array([0.0, 0.0, track])
        face = gaze_messages.create_ground_truth_face(
            np.array([0.0, 0.0, -1.0]), origin, np.eye(3), np.zeros((2, 2))
        )
        # Only the first owner of each id has a focus point.
        attention = create_attention(person_id, (1, 1, 1) if track <= 20 else None)
        next_header = create_header(now_s * 10**9 + 10**8, "optical")
        messages = [
            gaze_messages.create_gaze_transforms(
                gaze_messages.create_gaze_array(image_header, [face], [person_id])
            )
            for image_header in (header, next_header)
        ]
        for message in (*messages, focus_frames.create_transforms(header, [attention], now_s)):
            for stamped in deserialize_message(
                serialization.serialize(message), TFMessage
            ).transforms:
                buffer.set_transform(stamped, "test")
    assert buffer.all_frames_as_string().count("parent optical") == 3 * 20
    for prefix in ("face", "gaze", "focus"):
        frame = f"{prefix}_{person_id}"
        assert buffer.lookup_transform("optical", frame, Time()).header.stamp.sec == now_s
        assert not buffer.can_transform("optical", frame, Time(seconds=now_s - 1))


@pytest.fixture
def gaze_parameters(harness, tmp_path, monkeypatch):
    """gaze_node's parameters on the probe node, with a profile named `ann`."""
    from gaze_ros import option_names
    from gaze_ros.nodes.common.parameters import Parameters
    from gaze_ros.nodes.gaze.parameters import GazeSettings, create_parameter_specs

    monkeypatch.setattr(option_names, "_is_node_process", False)  # Restored after the test.
    monkeypatch.setenv("GAZE_ROS_PROFILES", str(tmp_path))
    (tmp_path / "ann.yaml").write_bytes(
        (FIXTURES_DIRECTORY / "profile_version_1.yaml").read_bytes()
    )
    return Parameters(harness.node, create_parameter_specs("/"), GazeSettings.from_values)


def test_descriptor_ranges_equal_the_ranges_of_the_library(harness, gaze_parameters):
    from dataclasses import replace

    settings = gaze_parameters.current
    for config, names in (
        (settings.estimator, ("max_faces", "search_period", "memory")),
        (settings.assembler, ("max_skew", "depth_unit")),
    ):
        for name in names:
            descriptor = harness.node.describe_parameter(name)
            (limits,) = [*descriptor.integer_range, *descriptor.floating_point_range]
            for limit, excess in ((limits.from_value, -0.001), (limits.to_value, 0.001)):
                assert harness.set_parameter(name, limit, "probe").successful
                with pytest.raises(InputError):
                    replace(config, **{name: limit + excess})
    for value in (61, 61.0, float("nan")):
        assert not harness.set_parameter("memory", value, "probe").successful


def test_profile_is_read_only_when_its_parameter_is_set(harness, gaze_parameters, tmp_path):
    assert harness.set_parameter("profile", "ann", "probe").successful
    profile = gaze_parameters.current.profile
    (tmp_path / "ann.yaml").unlink()
    assert harness.set_parameter("max_faces", 3, "probe").successful
    assert not harness.set_parameter("profile", "ann", "probe").successful
    assert gaze_parameters.current.profile is profile


def test_reused_id_has_no_profile_of_the_earlier_person(harness, gaze_parameters, monkeypatch):
    from dataclasses import replace

    from gaze_ros.io.messages import person_ids
    from gaze_ros.io.messages.gaze_messages import create_ground_truth_face
    from gaze_ros.io.sources.frame import Frame
    from gaze_ros.nodes.gaze.publishers import GazePublishers
    from gaze_ros.srv import UseProfile

    def publish_track(track_id):
        harness.gazes.clear()
        publishers.publish(frame, [replace(face, id=track_id)], settings)
        (gaze,) = harness.wait_until(lambda: harness.gazes)[0].gazes
        return gaze.id, gaze.profile

    monkeypatch.setattr(person_ids, "ID_QUARANTINE_S", 0)
    settings = replace(gaze_parameters.current, id_pool_size=1, ros4hri=False, publish_tf=False)
    publishers = GazePublishers(harness.node, settings)
    frame = Frame(1, FRAMES[0].image, FRAMES[0].camera, True)
    forward = np.array([0.0, 0.0, 1.0])
    face = create_ground_truth_face(-forward, forward, np.eye(3), np.zeros((2, 2)))
    assert publish_track(0) == ("a", "")
    assert harness.call(UseProfile, "use_profile", name="ann").success
    assert publish_track(0) == ("a", "ann")
    assert publish_track(1) == ("a", "")


def test_out_of_range_startup_parameter_exits_with_its_range(harness):
    process = harness.start("marker_node", ray_length=-1.0)
    assert process.wait_for_exit() == 1
    assert "ray_length" in process.log and "1000" in process.log
