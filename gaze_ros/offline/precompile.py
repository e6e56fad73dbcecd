"""Fill numba's cache. Run as `python -m gaze_ros.offline.precompile`."""

from itertools import islice

import numpy as np

from gaze_ros.attention import tracker
from gaze_ros.calibration import profile
from gaze_ros.geometry import depth_registration
from gaze_ros.io.codecs import png_rows
from gaze_ros.io.codecs.rvl import decode_rvl
from gaze_ros.io.sources.dispatch import DEMO_BAG, open_source
from gaze_ros.vision.estimator import GazeEstimator


def compile_kernels() -> None:
    """Call each kernel once, so that numba compiles and caches it."""
    decode_rvl(np.array([0, 0, 0, 0x10], np.uint8), 1, 1)
    estimator = GazeEstimator()
    for component in (estimator, depth_registration, png_rows, profile, tracker):
        component.warm_up()
    with open_source(DEMO_BAG) as source:
        for frame in islice(source.frames, 8):
            estimator.track(frame.image, frame.depth, frame.camera, frame.stamp)


if __name__ == "__main__":
    compile_kernels()
