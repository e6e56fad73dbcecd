"""An Open3D window with a frame's point cloud, the gazes and the targets."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import Target
from gaze_ros.attention.tracker import Attention, AttentionTracker
from gaze_ros.errors import InputError
from gaze_ros.geometry.rotations import create_basis
from gaze_ros.io.display import has_display
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.images import read_image
from gaze_ros.io.files.meshes import import_open3d
from gaze_ros.io.processed_face import ProcessedFace
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.target_poses import get_camera_frame_poses
from gaze_ros.outputs.colors import get_person_color
from gaze_ros.outputs.markers import RAY_LENGTH
from gaze_ros.outputs.point_cloud import create_point_cloud
from gaze_ros.type_aliases import FloatArray, IntArray
from gaze_ros.vision.face import Face

_RAY_RADIUS_M = 0.004
_FOCUS_RADIUS_M = 0.015
_UNATTENDED_COLOR = (0.6, 0.6, 0.6)
_HEAD_DIRECTION_COLOR = (0.63, 0.63, 0.63)
_BACKGROUND_COLOR = (0.16, 0.16, 0.19)
_DEFAULT_DISTANCE_M = 1.0
_PAUSE_KEY = ord(" ")


class PointCloudViewer:
    """Displays frames in 3D with the targets of a scene."""

    def __init__(self, scene: Scene, visible: bool) -> None:
        self._open3d = import_open3d("`view`")
        # Without a display, Open3D creates an offscreen window that cannot be closed.
        if visible and not has_display():
            raise InputError("no display is available; save an image with --output")
        self._tracker = AttentionTracker(scene)
        self._window = self._open3d.visualization.VisualizerWithKeyCallback()
        if not self._window.create_window("gaze-ros view", 1280, 800, visible=visible):
            raise InputError("cannot open a window; without a display, use xvfb-run")
        self._window.register_key_callback(_PAUSE_KEY, self._toggle_pause)
        options = self._window.get_render_option()
        options.background_color = np.array(_BACKGROUND_COLOR)
        options.point_size = 4.0
        self._is_view_initialized = False
        self._is_paused = False
        self._start_time_s: float | None = None

    def close(self) -> None:
        """Destroy the window."""
        self._window.destroy_window()

    def show(self, frame: Frame, faces: list[Face]) -> None:
        """Draw `frame` and `faces`. Without depth, the image is a plane at the largest face z."""
        scene = self._tracker.scene
        gaze_rays = [
            Sight.of(face, ProcessedFace.from_face(face).surface_distance) for face in faces
        ]
        frame_poses = get_camera_frame_poses(scene, frame, scene.targets)
        attentions, _ = self._tracker.update(frame.stamp, gaze_rays, frame_poses)
        distance_m = max((face.origin[2] for face in faces), default=_DEFAULT_DISTANCE_M)
        points, colors = create_point_cloud(frame, plane_depth_m=distance_m)
        cloud = self._open3d.geometry.PointCloud(self._create_vectors(points))
        cloud.colors = self._create_vectors(colors[:, ::-1] / 255)
        target_colors = {
            attention.target: get_person_color(attention.id) for attention in attentions
        }
        geometries = [cloud]
        for name, target in scene.targets.items():
            if (pose := scene.get_pose(name)) is not None:
                geometries.append(
                    self._create_outline(target, pose, target_colors.get(name, _UNATTENDED_COLOR))
                )
        for gaze_ray, attention in zip(gaze_rays, attentions):
            geometries += self._create_gaze_geometry(gaze_ray, attention)
        self._window.clear_geometries()
        for geometry in geometries:
            self._window.add_geometry(geometry, reset_bounding_box=not self._is_view_initialized)
        if not self._is_view_initialized:
            self._initialize_view(distance_m)

    def wait_until(self, seconds: float) -> bool:
        """Process events until `seconds` of recording time; return False if the window closes."""
        if self._start_time_s is None:
            self._start_time_s = time.monotonic() - seconds
        while self._window.poll_events():
            if self._is_paused:
                if np.isfinite(seconds):
                    self._start_time_s = time.monotonic() - seconds
            elif time.monotonic() - self._start_time_s >= seconds:
                return True
            time.sleep(0.005)
        return False

    def save(self, path: Path) -> None:
        """Write a screenshot of the window to `path`."""
        with write_atomically(path) as staging_path:
            self._window.capture_screen_image(str(staging_path), do_render=True)
            try:  # Open3D reports no write error.
                read_image(staging_path)
            except (InputError, OSError) as error:
                raise InputError(f"cannot write {path}; check the free disk space") from error

    def _toggle_pause(self, _: Any) -> None:
        self._is_paused = not self._is_paused

    def _initialize_view(self, distance_m: float) -> None:
        """Offset the viewpoint from the camera, so that rays toward it are not foreshortened."""
        self._is_view_initialized = True
        scale_m = max(distance_m, 0.8)
        viewpoint = np.array([0.7, -0.7, -0.8]) * scale_m
        center = np.array([0.0, 0.0, 0.5]) * scale_m
        axes = create_basis(center - viewpoint, np.cross((0, 1, 0), center - viewpoint))
        control = self._window.get_view_control()
        view = control.convert_to_pinhole_camera_parameters()
        view.extrinsic = np.vstack([np.column_stack([axes.T, -viewpoint @ axes]), (0, 0, 0, 1)])
        control.convert_from_pinhole_camera_parameters(view, allow_arbitrary=True)
        control.set_constant_z_near(0.02)
        control.set_constant_z_far(100.0)

    def _create_vectors(self, points: FloatArray) -> Any:
        return self._open3d.utility.Vector3dVector(np.array(points, np.float64, order="C"))

    def _create_line_set(self, points: FloatArray, edges: IntArray) -> Any:
        edges = self._open3d.utility.Vector2iVector(np.array(edges, np.int32))
        return self._open3d.geometry.LineSet(self._create_vectors(points), edges)

    def _create_outline(self, target: Target, pose: FloatArray, color: tuple[float, ...]) -> Any:
        """Return `target` as a wireframe, which does not occlude people."""
        geometry = self._open3d.geometry
        if target.triangles is not None:
            corners = np.arange(3 * len(target.triangles)).reshape(-1, 3)
            edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=-1).reshape(-1, 2)
            lines = self._create_line_set(target.triangles.reshape(-1, 3), edges)
        elif target.shape == "sphere":
            sphere = geometry.TriangleMesh.create_sphere(target.size[0] / 2, 6)
            lines = geometry.LineSet.create_from_triangle_mesh(sphere)
        else:
            box = geometry.OrientedBoundingBox(np.zeros(3), np.eye(3), np.array(target.size))
            lines = geometry.LineSet.create_from_oriented_bounding_box(box)
        return lines.transform(pose).paint_uniform_color(color)

    def _create_gaze_geometry(self, gaze_ray: Sight, attention: Attention) -> list[Any]:
        """Return the geometries of the ray, its uncertainty cone and the focus point."""
        mesh_class = self._open3d.geometry.TriangleMesh
        point = attention.point
        length_m = RAY_LENGTH if point is None else float(np.linalg.norm(point - gaze_ray.origin))
        ray = mesh_class.create_cylinder(_RAY_RADIUS_M, max(length_m, 0.01), 8, 1).rotate(
            gaze_ray.axes
        )
        meshes = [ray.translate(gaze_ray.origin + length_m / 2 * gaze_ray.axes[:, 2])]
        if point is not None:
            meshes.append(mesh_class.create_sphere(_FOCUS_RADIUS_M, 8).translate(point))
        rim = gaze_ray.compute_cone_rim(length_m)
        edges = [(index, (index + 1) % len(rim)) for index in range(len(rim))]
        edges += [(index, len(rim)) for index in range(0, len(rim), 4)]
        cone = self._create_line_set(np.vstack([rim, gaze_ray.origin]), np.array(edges))
        color = get_person_color(gaze_ray.id)
        ray_color = _HEAD_DIRECTION_COLOR if gaze_ray.is_head_only else color
        return [
            cone.paint_uniform_color(color),
            *(mesh.compute_vertex_normals().paint_uniform_color(ray_color) for mesh in meshes),
        ]
