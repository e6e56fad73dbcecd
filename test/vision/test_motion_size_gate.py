"""Association of a lost head whose last fit was too small."""

from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.tracking.motion import MotionModel


def test_size_gate_widens_with_the_time_since_the_last_observation():
    motion = MotionModel(HeadBox((100.0, 100.0), 40.0), None, 0.0)
    candidates = [(HeadBox((100.0, 100.0), 70.0), None)]
    assert motion.compute_costs(candidates, 0.03, 2.0)[0] > 1
    assert motion.compute_costs(candidates, 0.5, 2.0)[0] < 1
