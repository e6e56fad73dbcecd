"""Frames assembled from the messages of each driver format, and from invalid messages."""

from dataclasses import replace

import numpy as np
import pytest

from gaze_ros import Camera, GazeEstimator
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.messages.builders import create_frame_messages, create_header, create_image_message
from gaze_ros.io.sources.assembler import AssemblerConfig, FrameAssembler
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.outputs.overlay import draw_overlay
from support.bag_files import (
    NOISE_FRAMES,
    assert_all_frames,
    generate_noise_frames,
    read_frames,
    write_frames_to_bag,
    write_records,
    write_storage,
)
from support.demo_recording import RecordedFrame, load_demo_frames, load_demo_ground_truth
from support.demo_tracking import sort_gazes_left_to_right, track_bag, track_frames
from support.driver_formats import (
    DRIVER_FORMATS,
    create_kinect_v1_messages,
    create_registered_messages,
)

DEMO_FRAMES = load_demo_frames()[:12]


@pytest.mark.parametrize("name", DRIVER_FORMATS)
def test_driver_format_preserves_gaze(tmp_path, name):
    driver_format = DRIVER_FORMATS[name]
    faces_by_frame = track_bag(
        write_frames_to_bag(tmp_path / "bag", driver_format.create_messages, DEMO_FRAMES)
    )
    expected = sort_gazes_left_to_right(track_frames(DEMO_FRAMES, driver_format.has_depth))
    errors_deg = compute_angle(sort_gazes_left_to_right(faces_by_frame), expected)
    assert errors_deg.max() < 0.5 if driver_format.lossless else np.median(errors_deg) < 4
    assert all(
        face.depth_used == driver_format.has_depth for faces in faces_by_frame for face in faces
    )
    if driver_format.has_depth:
        origins = [sorted(face.origin.tolist() for face in faces) for faces in faces_by_frame]
        assert np.abs(origins - load_demo_ground_truth()[0][: len(DEMO_FRAMES)]).max() < 0.015


@pytest.mark.parametrize("quarter_turns", [1, 3])
def test_rotated_camera_gives_rotated_head_pose(tmp_path, quarter_turns):
    def create_rotated_messages(recorded):
        image, depth = (
            np.rot90(array, quarter_turns) for array in (recorded.image, recorded.depth)
        )
        return create_registered_messages(
            RecordedFrame(recorded.stamp_ns, image, depth, Camera.guess(480, 640))
        )

    rotation = np.linalg.matrix_power([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], quarter_turns)
    faces = track_bag(write_frames_to_bag(tmp_path / "bag", create_rotated_messages, DEMO_FRAMES))[
        -1
    ]
    upright_faces = sorted(track_frames(DEMO_FRAMES)[-1], key=lambda face: face.origin[0])
    assert len(faces) == 2
    for face, expected in zip(
        sorted(faces, key=lambda face: (face.origin @ rotation)[0]), upright_faces
    ):
        assert np.linalg.norm(face.origin @ rotation - expected.origin) < 0.01
        assert compute_angle(face.head_rotation[:, 2] @ rotation, expected.head_rotation[:, 2]) < 10


@pytest.mark.parametrize("value", [0, 350, 3000], ids=["invalid", "near", "far"])
def test_corrupt_depth_at_eyes_preserves_gaze_and_origin(tmp_path, value):
    baseline_faces = track_frames(DEMO_FRAMES)
    corrupted_frames = []
    for recorded, faces in zip(DEMO_FRAMES, baseline_faces):
        depth = recorded.depth.copy()
        for x, y in np.concatenate([face.pupils for face in faces]).astype(int) // 2:
            depth[y - 4 : y + 5, x - 6 : x + 7] = value
        corrupted_frames.append(recorded._replace(depth=depth))
    faces_by_frame = track_bag(
        write_frames_to_bag(tmp_path / "bag", create_registered_messages, corrupted_frames)
    )
    assert (
        np.median(
            compute_angle(
                sort_gazes_left_to_right(faces_by_frame), sort_gazes_left_to_right(baseline_faces)
            )
        )
        < 4
    )
    for face, expected in zip(faces_by_frame[-1], baseline_faces[-1], strict=True):
        assert face.depth_used and np.linalg.norm(face.origin - expected.origin) < 0.01


def test_unregistered_depth_without_tf_logs_warning(tmp_path, caplog):
    def create_messages_without_tf(recorded):
        return {
            topic: message
            for topic, message in create_kinect_v1_messages(recorded).items()
            if topic != "/tf_static"
        }

    faces_by_frame = track_bag(
        write_frames_to_bag(tmp_path / "bag", create_messages_without_tf, DEMO_FRAMES[:3])
    )
    assert [face.depth_used for face in faces_by_frame[-1]] == [False, False]
    assert "'kinect_depth' and color in 'kinect_rgb', and TF does not join them" in caplog.text


def test_extrinsics_on_dynamic_tf_register_depth(tmp_path):
    def create_dynamic_tf_messages(recorded):
        return {
            topic.removesuffix("_static"): message
            for topic, message in create_kinect_v1_messages(recorded).items()
        }

    assert (
        read_frames(
            write_frames_to_bag(tmp_path / "bag", create_dynamic_tf_messages, DEMO_FRAMES[:3])
        )[-1].depth
        is not None
    )


def test_all_zero_camera_info_gives_uncalibrated_frame(tmp_path, caplog):
    path = write_frames_to_bag(
        tmp_path / "bag",
        lambda recorded: create_registered_messages(recorded, k=np.zeros(9)),
        DEMO_FRAMES[:2],
    )
    frame = read_frames(path)[-1]
    assert not frame.calibrated and frame.camera == Camera.guess(640, 480)
    assert "all zero; calibrate the camera" in caplog.text


def test_malformed_images_are_skipped_and_counted(tmp_path, caplog):
    def create_corrupted_messages(recorded):
        messages = create_registered_messages(recorded)
        if recorded.stamp_ns % 2_000_000:
            messages["/rgb/image"] = replace(messages["/rgb/image"], height=9000)
        return messages

    assert (
        len(
            read_frames(
                write_frames_to_bag(
                    tmp_path / "bag", create_corrupted_messages, generate_noise_frames(10)
                )
            )
        )
        == 5
    )
    assert caplog.text.count("do not make 64x9000") == 1
    assert "skipped messages on /rgb/image: 5 in all" in caplog.text


def test_extreme_intrinsics_and_sizes_give_finite_results():
    rng = np.random.default_rng(0)
    estimator = GazeEstimator()
    extreme_values = [0, -1, 1e-30, 0.5, 70, 3000, 1e5, 1e300, np.nan, np.inf]
    assembler = FrameAssembler(
        AssemblerConfig(),
        {topic[1:]: topic for topic in create_registered_messages(DEMO_FRAMES[0])},
    )
    for index in range(150):
        recorded = DEMO_FRAMES[0]._replace(stamp_ns=10**9 + index * 10**8)
        if index % 10 == 9:
            size = rng.choice([1, 2, 9, 300], 2)
            recorded = recorded._replace(image=recorded.image[: size[0], : size[1]])
        by_topic = create_registered_messages(recorded)
        info = by_topic[rng.choice(["/rgb/camera_info", "/depth/camera_info"])]
        field = info.k if index % 2 else info.d
        field[rng.choice([0, 2, 4])] = rng.choice(extreme_values)
        for topic, message in by_topic.items():
            assembler.add_message(topic[1:], message, 0, index / 10)
        (pair,) = assembler.pop_ready(np.inf)
        frame = assembler.assemble_frame(pair)
        faces = estimator.track(frame.image, frame.depth, frame.camera, frame.stamp)
        assert draw_overlay(frame, faces).shape == recorded.image.shape
        assert all(np.isfinite([face.origin, face.gaze]).all() for face in faces)


def test_bit_depth_is_independent_of_frame_brightness(tmp_path):
    images = [NOISE_FRAMES[0].image[..., 0] // divisor for divisor in (1, 5, 1, 20)]
    records = []
    for recorded, image in zip(NOISE_FRAMES, images):
        pixels = np.rint(image * (4095 / 255)).astype(np.uint16)
        message = create_image_message(create_header(recorded.stamp_ns, "ir"), pixels, "mono16")
        records.append(("/image_raw", recorded.stamp_ns, message))
    frames = read_frames(write_records(tmp_path / "bag", records))
    np.testing.assert_array_equal([frame.image for frame in frames], images)


def test_read_stamps_does_not_consume_frames(tmp_path):
    with open_source(write_storage(tmp_path, "bag", NOISE_FRAMES)[0]) as source:
        assert source.read_stamps() == [recorded.stamp_ns for recorded in NOISE_FRAMES]
        assert_all_frames(list(source.frames))


def test_changed_camera_info_applies_after_repeated_ones(tmp_path):
    focal_lengths = [500, 500, 500, 600, 600, 500]
    with write_bag(tmp_path / "bag") as bag:
        for stamp, focal_length in enumerate(focal_lengths, 1):
            camera = Camera(focal_length, focal_length, 3.5, 3.5)
            header = create_header(stamp * 10**9, "optical")
            messages = create_frame_messages(header, np.zeros((8, 8), np.uint8), None, camera)
            info_first = dict(sorted(messages.items(), key=lambda item: "info" not in item[0]))
            bag.write_camera_messages(info_first, stamp * 10**9)
    assert [frame.camera.fx for frame in read_frames(tmp_path / "bag")] == focal_lengths
