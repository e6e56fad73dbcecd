"""REP 155's faces and gazing, read with the real hri_msgs where that is installed."""

from dataclasses import replace

import numpy as np
import pytest

from gaze_ros import GazeEstimator
from gaze_ros.io.messages.person_ids import format_person_id
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs import hri_face
from support.attention import CAMERA, SEAT_POSITION, AttentionNodeDriver, create_gaze_ray
from support.driver_formats import create_registered_messages
from support.live_nodes import (
    FRAMES,
    cycle_frames,
    sort_left_to_right,
    start_gaze_node,
    stream_until,
)

SKIP_REASON = "needs hri_msgs, which the ROS 2 wheels lack"


def test_ids_are_distinct_and_valid_in_topic_names():
    names = [format_person_id(number) for number in range(1000)]
    assert names[:2] + names[25:28] == ["a", "b", "z", "aa", "ab"]
    assert len(set(names)) == 1000 and all(map(str.isalpha, names))
    assert format_person_id(26, "left_") == "left_aa"


def test_roi_landmarks_and_crop_follow_rep_155():
    frame = Frame(1, FRAMES[0].image, FRAMES[0].camera, True)
    face = GazeEstimator().estimate(frame.image, FRAMES[0].depth, frame.camera)[0]
    left, top, right, bottom = hri_face.compute_roi(frame, face)
    x, y, confidence = hri_face.compute_landmarks(frame, face).T
    valid_indices = np.flatnonzero(confidence)
    assert list(valid_indices) == [27, *range(36, 48), 68, 69]
    assert left < x[valid_indices].min() < x[valid_indices].max() < right and top < y[27] < bottom
    # OpenPose: clockwise around each eye from its corner on the image's left.
    assert (np.diff(x[[36, 37, 38, 39, 27, 42, 43, 44, 45]]) > 0).all()
    assert (np.diff(x[[36, 41, 40, 39, 42, 47, 46, 45]]) > 0).all()
    assert (y[[37, 38, 43, 44]] < y[[41, 40, 47, 46]]).all() and x[36] < x[68] < x[39]

    ramp = np.tile(np.arange(640) // 3, (480, 1)).astype(np.uint8)
    boxed = replace(face, box=(300.0, 0.0, 150.0, 300.0), pupils=np.array([[0, 0], [0, 9.0]]))
    crop = hri_face.crop_face(replace(frame, image=ramp), boxed, aligned=False)
    assert crop.shape == (128, 128, 3) and not (crop[:, :32].any() or crop[:, 96:].any())
    np.testing.assert_allclose(crop[64, [32, 95], 0], (100, 150), atol=1)
    aligned_crop = hri_face.crop_face(replace(frame, image=ramp), boxed, aligned=True)
    assert aligned_crop[10, 64, 0] > aligned_crop[118, 64, 0] + 50


def test_face_topics_are_readable_with_libhri_qos(harness):
    hri = pytest.importorskip("hri_msgs.msg", reason=SKIP_REASON)
    from rclpy.qos import qos_profile_system_default
    from sensor_msgs.msg import Image

    def collect(message_class, topic):
        received = []
        topic = f"/humans/faces/{topic}"
        harness.node.create_subscription(
            message_class, topic, received.append, qos_profile_system_default
        )
        return received

    tracked = collect(hri.IdsList, "tracked")
    frames = cycle_frames()
    start_gaze_node(harness)

    def process_frame():
        return harness.get_result(create_registered_messages(next(frames)))

    gaze = sort_left_to_right(process_frame())[0]
    harness.wait_until(lambda: any(gaze.id in message.ids for message in tracked), process_frame)
    regions = collect(hri.NormalizedRegionOfInterest2D, f"{gaze.id}/roi")
    landmarks = collect(hri.FacialLandmarks, f"{gaze.id}/landmarks")
    crops, aligned = (collect(Image, f"{gaze.id}/{name}") for name in ("cropped", "aligned"))
    harness.wait_until(lambda: regions and landmarks and crops and aligned, process_frame)
    pupil = landmarks[0].landmarks[hri.FacialLandmarks.RIGHT_PUPIL]
    region = regions[0]
    assert (pupil.x * 640, pupil.y * 480) == pytest.approx(gaze.pupils[:2], abs=15) and pupil.c > 0
    assert 0 < region.xmin < pupil.x < region.xmax < 0.5 and region.header.frame_id == "optical"
    assert (crops[0].width, crops[0].height, crops[0].encoding) == (128, 128, "bgr8")

    empty = np.full_like(FRAMES[0].image, 90)
    harness.get_result(create_registered_messages(next(frames)._replace(image=empty)))
    harness.wait_until(
        lambda: not harness.node.count_publishers(f"/humans/faces/{gaze.id}/cropped")
    )
    harness.wait_until(lambda: any(not message.ids for message in tracked))


def test_gazing_uses_person_manager_ids_if_available(harness):
    hri = pytest.importorskip("hri_msgs.msg", reason=SKIP_REASON)
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from std_msgs.msg import String

    gazing = harness.collect(hri.Gaze, "/humans/interactions/gazing")
    driver = AttentionNodeDriver(harness)
    gaze_rays = create_gaze_ray(CAMERA), create_gaze_ray(SEAT_POSITION, "b", (-1, 0, 1.2))

    def get_last_pairs():
        return {(message.sender, message.receiver) for message in gazing[-4:]}

    harness.wait_until(
        lambda: get_last_pairs() == {("a", ""), ("b", "a")},
        lambda: driver.publish_gazes(*gaze_rays),
    )
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for person, face in (("ann", "a"), ("bob", "b")):
        topic = f"/humans/persons/{person}/face_id"
        harness.node.create_publisher(String, topic, latched).publish(String(data=face))
    persons = harness.node.create_publisher(hri.IdsList, "/humans/persons/tracked", 1)
    harness.wait_until(
        lambda: get_last_pairs() == {("ann", ""), ("bob", "ann")},
        lambda: (
            persons.publish(hri.IdsList(ids=["ann", "bob"])),
            driver.publish_gazes(*gaze_rays),
        ),
    )


def test_tracked_list_is_union_of_cameras_while_they_start_and_stop(harness):
    hri = pytest.importorskip("hri_msgs.msg", reason=SKIP_REASON)
    tracked = harness.collect(hri.IdsList, "tracked")
    frames = cycle_frames()

    def start_node(side):
        remappings = [("/humans/faces/tracked", "/tracked")]
        return harness.start(namespace=f"/{side}", remappings=remappings, id_prefix=f"{side}_")

    def get_sides(message):
        return sorted({face_id.partition("_")[0] for face_id in message.ids})

    def stream_until_listed(sides, streaming_sides=("left", "right")):
        def create_messages(frame):
            items = create_registered_messages(frame).items()
            return {f"/{side}{topic}": item for side in streaming_sides for topic, item in items}

        def is_stable():
            # Consecutive messages: two alternating writers never satisfy this.
            return [get_sides(message) for message in tracked[-10:]] == [sides] * 10

        tracked.clear()
        stream_until(harness, frames, is_stable, create_messages)

    left_node = start_node("left")
    stream_until_listed([], streaming_sides=())
    stream_until_listed(["left"])
    right_node = start_node("right")
    stream_until_listed(["left", "right"])
    stream_until_listed(["right"], streaming_sides=["right"])
    stream_until_listed(["left", "right"])
    left_node.popen.kill()
    stream_until_listed(["right"])
    assert right_node.interrupt() == 0
    harness.wait_until(lambda: not tracked[-1].ids)


def test_started_node_publishes_an_empty_list_before_its_first_face(harness):
    hri = pytest.importorskip("hri_msgs.msg", reason=SKIP_REASON)
    tracked = harness.collect(hri.IdsList, "tracked")
    harness.start(remappings=[("/humans/faces/tracked", "/tracked")], id_prefix="x_")
    stream_until(harness, cycle_frames(), lambda: tracked and tracked[-1].ids)
    assert not tracked[0].ids
    assert "x_a" in tracked[-1].ids
