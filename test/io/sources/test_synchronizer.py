"""Time synchronization of color and depth streams."""

import math
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.io.sources.synchronizer import MAX_WAIT_S, ApproximateTimeSynchronizer, ReceivedImage

MAX_SKEW_S = 0.05


class Match(NamedTuple):
    """The capture times of a pair, and the time for which its color image was queued."""

    color_s: float
    depth_s: float | None
    wait_s: float


def create_stream(
    role, rate_hz, duration_s=2.0, delay_s=0.0, offset_s=0.0, start_s=0.0, has_stamp=True
):
    """Return images whose message is (role, capture time), with stamps shifted by `offset_s`."""
    times_s = [start_s + index / rate_hz for index in range(round(duration_s * rate_hz))]
    return [
        ReceivedImage(
            (role, time_s), round((10 + time_s + offset_s) * 1e9), has_stamp, time_s + delay_s
        )
        for time_s in times_s
    ]


def synchronize_streams(*streams):
    """Add the images of `streams` in arrival order, and return a Match per color image."""
    synchronizer = ApproximateTimeSynchronizer()
    matches = []

    def collect_matches(now_s, clock_s):
        for color, depth in synchronizer.pop_ready(now_s, MAX_SKEW_S):
            is_within_skew = depth and abs(depth.compute_offset_s(color)) <= MAX_SKEW_S
            depth_s = depth.message[1] if is_within_skew else None
            matches.append(Match(color.message[1], depth_s, clock_s - color.arrival_time_s))

    for image in sorted(sum(streams, []), key=lambda image: image.arrival_time_s):
        (synchronizer.add_color if image.message[0] == "color" else synchronizer.add_depth)(image)
        collect_matches(image.arrival_time_s, image.arrival_time_s)
    collect_matches(math.inf, image.arrival_time_s)
    return matches


def swap_with_next(images, index):
    images[index] = images[index]._replace(arrival_time_s=images[index + 1].arrival_time_s + 0.001)


def assert_exact_matches(matches):
    assert [match.depth_s for match in matches] == [match.color_s for match in matches]


@given(st.floats(0, 0.12), st.floats(0, 0.2))
def test_equal_stamps_match_in_either_arrival_order(depth_delay_s, color_delay_s):
    matches = synchronize_streams(
        create_stream("color", 30, delay_s=color_delay_s),
        create_stream("depth", 30, delay_s=depth_delay_s),
    )
    assert len(matches) == 60
    assert_exact_matches(matches)
    assert max(match.wait_s for match in matches) <= max(depth_delay_s - color_delay_s, 0) + 1e-9


@pytest.mark.parametrize(("color_hz", "depth_hz"), [(30, 15), (15, 30), (30, 25), (5, 30), (30, 5)])
def test_unequal_rates_match_nearest_depth(color_hz, depth_hz):
    depths = create_stream("depth", depth_hz, delay_s=0.004)
    matches = synchronize_streams(create_stream("color", color_hz), depths)
    assert len(matches) == 2 * color_hz
    for color_s, depth_s, wait_s in matches:
        min_offset_s = min(abs(depth.message[1] - color_s) for depth in depths)
        if min_offset_s > MAX_SKEW_S:
            assert depth_s is None
        else:
            assert abs(depth_s - color_s) <= min_offset_s + 0.1 / depth_hz
        assert wait_s < MAX_WAIT_S + 1 / color_hz


def test_out_of_order_depth_is_matched():
    depths = create_stream("depth", 30, delay_s=0.001)
    swap_with_next(depths, 20)
    assert_exact_matches(synchronize_streams(create_stream("color", 30), depths))


def test_dropped_depth_limits_color_delay_to_two_frames():
    depths = create_stream("depth", 30, delay_s=0.001)
    matches = synchronize_streams(create_stream("color", 30), depths[:20] + depths[21:])
    assert len(matches) == 60
    assert max(match.wait_s for match in matches) < 2.1 / 30


def test_out_of_order_color_is_dropped():
    colors = create_stream("color", 30)
    swap_with_next(colors, 20)
    times_s = [match.color_s for match in synchronize_streams(colors)]
    assert times_s == sorted(times_s)
    assert len(times_s) == 59


@pytest.mark.parametrize("depth_has_stamp", [False, True])
def test_zero_stamps_match_by_arrival_time(depth_has_stamp):
    colors = create_stream("color", 30, has_stamp=False)
    depths = create_stream("depth", 30, delay_s=0.003, offset_s=1000, has_stamp=depth_has_stamp)
    assert_exact_matches(synchronize_streams(colors, depths)[1:])


@pytest.mark.parametrize("offset_s", [-5, 5])
def test_depth_clock_offset_adds_no_delay(offset_s):
    depths = create_stream("depth", 30, offset_s=offset_s)
    matches = synchronize_streams(create_stream("color", 30), depths)
    assert all(match.depth_s is None for match in matches)
    assert all(match.wait_s == 0 for match in matches[6:])


def test_matching_resumes_after_depth_outage():
    depths = create_stream("depth", 30, 1, delay_s=0.002)
    depths += create_stream("depth", 30, 1, delay_s=0.002, start_s=3)
    matches = synchronize_streams(create_stream("color", 30, 4), depths)
    assert all(match.depth_s is None and match.wait_s == 0 for match in matches[40:89])
    assert all(match.depth_s == pytest.approx(match.color_s) for match in matches[91:])


def test_looped_recording_matches_every_frame():
    streams = [
        create_stream(role, 30, 1, delay_s=delay_s, start_s=loop_index, offset_s=-loop_index)
        for role, delay_s in (("color", 0), ("depth", 0.002))
        for loop_index in range(3)
    ]
    matches = synchronize_streams(*streams)
    assert len(matches) == 90
    assert_exact_matches(matches)
