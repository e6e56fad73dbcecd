"""The public estimator: images in, faces and their gaze out."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

from gaze_ros.compiler.packing import pack
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray
from gaze_ros.vision.config import EstimatorConfig
from gaze_ros.vision.detection.detectors import create_detector
from gaze_ros.vision.detection.verification import FaceVerifier
from gaze_ros.vision.face import Face, replace_fields
from gaze_ros.vision.head.model_file import load_head_pose_model
from gaze_ros.vision.observation import Observation
from gaze_ros.vision.observer import STILL_RUN_COUNT, Observer
from gaze_ros.vision.regression.inputs import RgbdImage
from gaze_ros.vision.regression.model import compute_model_id, pack_model
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.rejections import Rejection, RejectionMonitor
from gaze_ros.vision.tracking.tracker import Tracker
from gaze_ros.vision.validation import validate_eyes, validate_rgbd_image
from gaze_ros.vision.warm_up import compile_missing_kernels, run_all_kernels


class GazeEstimator:
    """Estimates gaze in still images and videos. Use one per camera, from one thread at a time.

    Attributes:
        config: May be replaced between frames, except for its detector and models.
        model_id: A digest of the gaze model, which calibration profiles record.
        depth_scale: True depth over the depth passed in, as inferred from the size of faces.
    """

    def __init__(self, config: EstimatorConfig | None = None) -> None:
        self.config = config or EstimatorConfig()
        model = load_model(self.config.model)
        observer = Observer(pack_model(model), pack(load_head_pose_model(self.config.head_model)))
        self.model_id = compute_model_id(model)
        self.depth_scale = 1.0
        self._verifier = FaceVerifier(observer, create_detector(self.config.detector))
        self._ids = itertools.count()
        self.reset()

    @property
    def detector_name(self) -> str:
        """The detector in use: `yunet`, `builtin` or `haar`."""
        return self._verifier.detector.name

    def reset(self) -> None:
        """Remove every track. Their ids are not reused."""
        self._tracker = Tracker(self._verifier, self._ids, self.model_id)
        self._rejection_monitor = RejectionMonitor()

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first face is not delayed."""
        run_all_kernels(self._verifier)

    def estimate(
        self,
        image: ImageArray,
        depth: DepthArray | DepthSource | None = None,
        camera: Camera | None = None,
        eyes: FloatArray | None = None,
    ) -> list[Face]:
        """Return the faces in a still image, largest first.

        Args:
            image: (H, W, 3) BGR or (H, W) gray, uint8.
            depth: Registered to `image`, in uint16 millimeters or float32 meters.
            camera: The intrinsics of `image`. None assumes a Kinect's field of view.
            eyes: (2, 2) approximate eye positions in pixels. Only that face is returned.

        Raises:
            InputError: If an argument has the wrong type, shape or size.
        """
        rgbd_image = validate_rgbd_image(image, depth, camera)
        eye_pair = None if eyes is None else validate_eyes(eyes, rgbd_image)
        compile_missing_kernels(self._verifier)
        if eye_pair is None:
            observations = self._verifier.detect_faces(
                rgbd_image, STILL_RUN_COUNT, self.config.max_faces
            )
        else:
            observation = self._verifier.observer.observe_given_eyes(rgbd_image, eye_pair)
            observations = [observation] if observation else []
        self.depth_scale = 1.0
        self._record_diagnostics(rgbd_image, observations, None)
        faces = [item.face for item in observations if eyes is not None or not item.is_planar]
        return [
            replace_fields(face, id=index, model_id=self.model_id)
            for index, face in enumerate(faces)
        ]

    def track(
        self,
        image: ImageArray,
        depth: DepthArray | DepthSource | None,
        camera: Camera | None,
        stamp: float,
        deliver: Callable[[list[Face]], None] = lambda faces: None,
    ) -> list[Face]:
        """Return the faces in the next frame of a video, oldest track first.

        Args:
            image: As for `estimate`. A new size restarts the tracking.
            depth: As for `estimate`.
            camera: As for `estimate`.
            stamp: The frame's time in seconds. An earlier time restarts the tracking.
            deliver: Called once with the faces, at the lowest latency. While no track is lost,
                that is before the search for new faces, which then reach it with the next frame.

        Raises:
            InputError: If an argument has the wrong type, shape or size.
        """
        rgbd_image = validate_rgbd_image(image, depth, camera, self.depth_scale)
        if not math.isfinite(stamp):
            raise InputError(f"the stamp is {stamp}; it must be a finite number of seconds")
        if not self._tracker.is_continuous(rgbd_image, stamp):
            compile_missing_kernels(self._verifier)
            self.reset()
        faces = self._tracker.update(rgbd_image, stamp, self.config, deliver)
        self._record_diagnostics(rgbd_image, self._tracker.get_observations(), stamp)
        return faces

    def get_warnings(self) -> dict[str, str]:
        """Return a message for each reason why faces or depth are left out or rescaled.

        The keys name the causes. After `estimate` they describe that image; after `track`, the
        causes that have lasted for 2 s, and `max_faces` at once.
        """
        warnings = self._rejection_monitor.get_warnings()
        if self.depth_scale != 1:
            warnings["depth_unit"] = (
                "depth is not in uint16 millimeters or float32 meters; judging by the size of"
                f" faces, it is multiplied by {self.depth_scale:g}"
            )
        return warnings

    def _record_diagnostics(
        self, image: RgbdImage, observations: list[Observation], stamp: float | None
    ) -> None:
        rejections = image.rejections
        for observation in observations:
            rejections.discard(Rejection.UNVERIFIED)
            if observation.depth_rejection:
                rejections.add(observation.depth_rejection)
            elif observation.face_fit and observation.face_fit.depth_grid:
                self.depth_scale = observation.face_fit.depth.scale
        self._rejection_monitor.update(rejections, stamp)
