"""Cameras that are out of phase, join, lag or stop, in simulated time."""

import pytest

from gaze_ros.fusion.synchronizer import CameraSynchronizer

PERIOD_MS = 30


def create_stream(camera, start_ms, end_ms, latency_ms=0, period_ms=PERIOD_MS, offset_ms=0):
    """Return the (arrival time, camera, stamp) of each frame."""
    times_ms = range(start_ms, end_ms, period_ms)
    return [(time_ms + latency_ms, camera, time_ms + offset_ms) for time_ms in times_ms]


def run_streams(frames):
    """Return the (time, stamp, cameras) of each output."""
    synchronizer = CameraSynchronizer()
    outputs = []
    for now_ms in range(max(frames)[0] + 100):
        view_sets = synchronizer.poll(now_ms / 1000)
        for _, camera, stamp_ms in (frame for frame in frames if frame[0] == now_ms):
            view_sets += synchronizer.add_frame(camera, stamp_ms * 10**6, [], now_ms / 1000)
        outputs += [(now_ms, stamp_ns // 10**6, set(views)) for stamp_ns, views in view_sets]
    return outputs


@pytest.mark.parametrize("phase_ms", [0, 1, 10, 15, 29])
@pytest.mark.parametrize("latency_ms", [0, 10, 100])
@pytest.mark.parametrize("period_ms", [30, 100])
def test_second_camera_delays_no_frame_by_a_period(phase_ms, latency_ms, period_ms):
    frames = create_stream("a", 0, 1800)
    outputs = run_streams(frames + create_stream("b", 300 + phase_ms, 1200, latency_ms, period_ms))
    for arrival_ms, _, stamp_ms in frames:
        assert next(time for time, stamp, _ in outputs if stamp >= stamp_ms) < arrival_ms + 30
    stamps = [stamp for _, stamp, _ in outputs]
    assert stamps == sorted(set(stamps))
    assert all(cameras == {"a", "b"} for time, _, cameras in outputs if 500 < time < 1200)
    assert all((stamp, cameras) == (time, {"a"}) for time, stamp, cameras in outputs if time > 1550)


@pytest.mark.parametrize("phase_ms", [0, 5, 15, 25])
def test_cameras_at_one_rate_give_one_output_per_period(phase_ms):
    outputs = run_streams(create_stream("a", 0, 900) + create_stream("b", phase_ms, 900, 3))
    assert sum(300 <= stamp < 600 for _, stamp, _ in outputs) == 10


def test_output_follows_a_backward_jump_at_once():
    frames = create_stream("a", 0, 300, offset_ms=5000) + create_stream("a", 300, 600)
    assert [output[:2] for output in run_streams(frames)] == [frame[::2] for frame in frames]


def test_output_resumes_after_a_camera_with_a_wrong_clock_stops():
    outputs = run_streams(create_stream("a", 0, 1500) + create_stream("b", 0, 300, offset_ms=9000))
    assert outputs[-1] == (1470, 1470, {"a"})
