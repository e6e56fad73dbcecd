"""Fusion on rendered scenes with two cameras, and its cost and delay. All results are synthetic."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from pathlib import Path
from timeit import repeat

import numpy as np
from fusion_scenes import FRAME_RATE_HZ, Recording, record_scene
from joblib import Memory

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.fusion.fuser import GazeFuser
from gaze_ros.fusion.synchronizer import CameraSynchronizer
from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.fusion_messages import (
    CameraPose,
    create_fused_gaze_array,
    create_observations,
)
from gaze_ros.io.messages.gaze_messages import create_gaze_array
from gaze_ros.io.messages.serialization import Message, get_stamp_ns
from gaze_ros.nodes.attention.gaze_rays import create_gaze_rays

_MAX_POSITION_ERROR_M = 0.2
CameraFrame = tuple[str, Message, CameraPose]


def create_camera_frames(recording: Recording, index: int) -> list[CameraFrame]:
    """Return each camera's name, GazeArray and pose for the frame `index`."""
    header = create_header(index * 10**9 // FRAME_RATE_HZ, "")
    return [
        (
            f"camera{camera}",
            create_gaze_array(header, faces, [str(face.id) for face in faces]),
            CameraPose(tuple(pose[:3, 3].tolist()), matrix_to_quaternion(pose[:3, :3])),
        )
        for camera, (faces, pose) in enumerate(zip(recording.faces[index], recording.camera_poses))
    ]


def fuse_frames(frames: list[CameraFrame]) -> list[Message]:
    """Return the GazeArrays that fusion_node's pipeline produces from `frames`."""
    synchronizer = CameraSynchronizer()
    fuser = GazeFuser()
    results = []
    for camera, message, pose in frames:
        observations = create_observations(camera, message, pose)
        stamp_ns = get_stamp_ns(message)
        for view_set in synchronizer.add_frame(camera, stamp_ns, observations, stamp_ns / 1e9):
            gazes = fuser.fuse_views(view_set.stamp_ns / 1e9, view_set.views)
            person_ids = [str(gaze.track_id) for gaze in gazes]
            header = create_header(view_set.stamp_ns, "")
            results.append(create_fused_gaze_array(header, gazes, person_ids, True))
    return results


def score_results(
    recording: Recording, results: list[Message]
) -> tuple[dict[tuple[int, int], float], set[str], Counter[str]]:
    """Return the error in degrees by (frame, person), the ids, and the started events by kind."""
    tracker = AttentionTracker(Scene({}))
    errors = {}
    event_counts: Counter[str] = Counter()
    for message in results:
        stamp_s = get_stamp_ns(message) / 1e9
        index = round(stamp_s * FRAME_RATE_HZ)
        rays = create_gaze_rays(message)
        events = tracker.update(stamp_s, rays)[1]
        event_counts.update(event.kind for event in events if event.started)
        for person_index, pose in enumerate(recording.poses[index]):
            for ray in rays:
                distance_m = np.linalg.norm(ray.origin - pose.position / 1000)
                if distance_m < _MAX_POSITION_ERROR_M and not pose.blink:
                    error = compute_angle(ray.axes[:, 2], pose.target - pose.position)
                    errors[index, person_index] = float(error)
    return errors, {gaze.id for message in results for gaze in message.gazes}, event_counts


def report_scene(name: str, recording: Recording) -> None:
    """Print the results of each camera alone and of fusion."""
    frames = [
        frame
        for index in range(len(recording.poses))
        for frame in create_camera_frames(recording, index)
    ]
    inputs = {"camera 0": frames[::2], "camera 1": frames[1::2], "fused": frames}
    scores = {key: score_results(recording, fuse_frames(value)) for key, value in inputs.items()}
    common_keys = set.intersection(*(set(errors) for errors, _, _ in scores.values()))
    print(f"{name}: {len(recording.poses[0])} people, {len(common_keys)} samples in both views")
    for key, (errors, person_ids, event_counts) in scores.items():
        mean_error = np.mean([errors[sample] for sample in common_keys])
        print(
            f"  {key:9} {mean_error:5.2f}°  {len(errors):3} samples  {len(person_ids)} ids ",
            dict(sorted(event_counts.items())),
        )


def report_cost(recording: Recording) -> None:
    """Print the CPU time for four cameras, which are two copies of each one in `recording`."""
    frames = [
        (f"{camera}_{copy}", message, pose)
        for index in range(len(recording.poses))
        for copy in range(2)
        for camera, message, pose in create_camera_frames(recording, index)
    ]
    inputs = [(frame[0], get_stamp_ns(frame[1]), create_observations(*frame)) for frame in frames]
    person_count = sum(len(message.gazes) for message in fuse_frames(frames))

    def fuse_observations() -> None:
        synchronizer = CameraSynchronizer()
        fuser = GazeFuser()
        for camera, stamp_ns, observations in inputs:
            for view_set in synchronizer.add_frame(camera, stamp_ns, observations, stamp_ns / 1e9):
                fuser.fuse_views(view_set.stamp_ns / 1e9, view_set.views)

    fusion_ms, total_ms = (
        1000
        * np.median(repeat(function, timer=time.process_time, repeat=30, number=1))
        / person_count
        for function in (fuse_observations, lambda: fuse_frames(frames))
    )
    print(f"  four cameras: {fusion_ms:.3f} ms a person, {total_ms:.3f} ms with message conversion")


def report_delay() -> None:
    """Print the longest wait of a 30 Hz camera's frame when a second one stops, over its phases."""
    delays = []
    for phase_ms in range(33):
        synchronizer = CameraSynchronizer()
        arrival_times_ms = []
        for now_ms in range(2000):
            view_sets = synchronizer.poll(now_ms / 1000)
            if now_ms % 33 == phase_ms and now_ms < 1000:
                view_sets += synchronizer.add_frame("stopping", now_ms * 10**6, [], now_ms / 1000)
            if now_ms % 33 == 0:
                arrival_times_ms.append(now_ms)
                view_sets += synchronizer.add_frame("running", now_ms * 10**6, [], now_ms / 1000)
            while view_sets and arrival_times_ms:
                if arrival_times_ms[0] * 10**6 > view_sets[-1].stamp_ns:
                    break
                delays.append((now_ms - arrival_times_ms.pop(0)) / 33)
    print(f"longest delay when a camera stops, in simulated time: {max(delays):.2f} frames")


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a directory that keeps the tracked scenes")
    load_scene = Memory(parser.parse_args().cache, verbose=0).cache(record_scene)
    for scene in ("seated", "walking"):
        for angle_deg in (60, 90):
            recording = load_scene(scene, angle_deg)
            report_scene(f"{scene}, {angle_deg}°", recording)
            if scene == "seated":
                report_cost(recording)
    report_delay()


if __name__ == "__main__":
    main()
