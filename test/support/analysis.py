"""Reading analysis outputs, and the demo recording's true dwell times."""

import csv
from collections import Counter

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.geometry.rotations import create_basis
from gaze_ros.io.target_files import read_targets
from support.demo_recording import load_demo_ground_truth
from support.paths import REPOSITORY_ROOT

DEMO_TARGETS = REPOSITORY_ROOT / "config/demo_targets.yaml"
DEMO_PARTICIPANTS = "a: {region: [[0, 0], [320, 480]]}\nb: {position: [0.2, 0, 0.8], radius: 0.2}\n"
_DEMO_FRAME_RATE = 15


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def compute_true_dwell_times():
    """Return the seconds for which each rendered gaze ray hits a target, by (person, target)."""
    scene = Scene(read_targets(DEMO_TARGETS))
    dwell_times = Counter()
    for origins, gazes in zip(*load_demo_ground_truth(None)):
        gaze_rays = [
            Sight(name, origin, create_basis(gaze, np.array([0.0, 1, 0])), 0.01 * np.eye(2))
            for name, origin, gaze in zip("ab", origins, gazes)
        ]
        scene.update_poses(gaze_rays, {})
        for gaze_ray in gaze_rays:
            if target := scene.names[scene.compute_probabilities(gaze_ray).argmax()]:
                dwell_times[gaze_ray.id, target] += 1 / _DEMO_FRAME_RATE
    return dwell_times
