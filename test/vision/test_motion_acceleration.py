"""The association gate of a head that accelerates just before it is occluded."""

import pytest

from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.tracking.motion import MotionModel

FRAME_INTERVAL_S = 1 / 15
STEP_PX = 16.0


def create_box(x_px):
    return HeadBox((x_px, 100.0), 40.0, 0.0)


@pytest.mark.parametrize(("step_count", "is_accepted"), [(9, True), (2, True), (-6, False)])
def test_gate_covers_continuing_and_stopping_but_not_reversing(step_count, is_accepted):
    motion = MotionModel(create_box(0.0), 2.0, 0.0)
    for index in range(1, 12):
        motion.update(create_box(STEP_PX * max(index - 9, 0)), 2.0, index * FRAME_INTERVAL_S, True)
    motion.mark_occluded()
    candidates = [(create_box(STEP_PX * step_count), 2.0)]
    (cost,) = motion.compute_costs(candidates, 18 * FRAME_INTERVAL_S, max_cost=2.0)
    assert (cost < 1) == is_accepted
