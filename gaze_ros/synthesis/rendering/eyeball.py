"""Ray tracing of an eyeball with anatomical dimensions and a refracting cornea.

Vectors are in the eye frame, in millimeters: the origin is the eyeball center, and the optical axis
is -z.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.interpolation import sample_bilinear
from gaze_ros.geometry.vectors import ZERO, Vector, add_scaled, dot, normalize, to_vector
from gaze_ros.jit import kernel
from gaze_ros.synthesis.people.eyes import TEXTURE_RADIUS_MM
from gaze_ros.synthesis.people.head_model import APEX_TO_CENTER_MM
from gaze_ros.type_aliases import FloatArray

_CORNEA_RADIUS_MM = 7.8
_CORNEA_REFRACTIVE_INDEX = 1.376
_CORNEA_CENTER_Z_MM = _CORNEA_RADIUS_MM - APEX_TO_CENTER_MM
_IRIS_PLANE_Z_MM = 3.6 - APEX_TO_CENTER_MM
_IRIS_MAGNIFICATION = 1.1


class EyeAppearance(NamedTuple):
    """The per-image shading parameters of an eyeball. Radii are in millimeters."""

    iris_radius: float
    pupil_radius: float
    limb_darkening: float
    """Attenuation of the sclera where its normal deviates from the face's forward direction."""
    glint_size: float
    glint_strength: float


@kernel
def _intersect_sphere(start: Vector, ray: Vector, center_z: float, radius: float) -> Vector:
    """Return the first intersection of `ray` with the sphere, or its closest point if it misses."""
    offset = (start[0], start[1], start[2] - center_z)
    closest_distance = -dot(offset, ray)
    discriminant = radius * radius - dot(offset, offset) + closest_distance * closest_distance
    return add_scaled(start, ray, closest_distance - np.sqrt(max(discriminant, 0.0)))


@kernel
def trace_eyeball(
    points: FloatArray,
    viewer: FloatArray,
    forward: FloatArray,
    light_directions: FloatArray,
    texture: FloatArray,
    appearance: EyeAppearance,
) -> tuple[FloatArray, FloatArray]:
    """Return the (N,) albedo and glint along the rays from `viewer` through (N, 3) `points`.

    `forward` is the face's direction, and `texture` one channel of `Eyes.texture`.
    """
    albedo = np.empty(len(points))
    glint = np.zeros(len(points))
    limbus_z = _CORNEA_CENTER_Z_MM - np.sqrt(_CORNEA_RADIUS_MM**2 - appearance.iris_radius**2)
    globe_radius = np.hypot(limbus_z, appearance.iris_radius)
    pixels_per_mm = len(texture) / (2 * TEXTURE_RADIUS_MM)
    texture_center = (len(texture) - 1) / 2
    for i in range(len(points)):
        start = (points[i, 0], points[i, 1], points[i, 2])
        ray = normalize(add_scaled(start, to_vector(viewer), -1.0))
        hit = _intersect_sphere(start, ray, _CORNEA_CENTER_Z_MM, _CORNEA_RADIUS_MM)
        on_cornea = hit[2] < limbus_z and np.hypot(hit[0], hit[1]) < appearance.iris_radius
        if not on_cornea:
            hit = _intersect_sphere(start, ray, 0.0, globe_radius)
        normal = normalize((hit[0], hit[1], hit[2] - (_CORNEA_CENTER_Z_MM if on_cornea else 0.0)))
        cosine = -dot(ray, normal)
        if on_cornea:
            ratio = 1 / _CORNEA_REFRACTIVE_INDEX
            normal_scale = ratio * cosine - np.sqrt(1 - ratio * ratio * (1 - cosine * cosine))
            refracted = add_scaled(add_scaled(ZERO, ray, ratio), normal, normal_scale)
            iris = add_scaled(hit, refracted, (_IRIS_PLANE_Z_MM - hit[2]) / max(refracted[2], 0.1))
            axis_distance = np.hypot(iris[0], iris[1]) * _IRIS_MAGNIFICATION + 1e-9
            # The limbus is on the surface, so the texture lookup near it is not refracted.
            surface_radius = np.hypot(hit[0], hit[1])
            limbus_alpha = min(max(surface_radius / appearance.iris_radius * 5 - 4, 0.0), 1.0)
            texture_radius = (
                min(axis_distance, 0.92 * appearance.iris_radius) * (1 - limbus_alpha)
                + surface_radius * limbus_alpha
            )
            scale = pixels_per_mm * _IRIS_MAGNIFICATION * texture_radius / axis_distance
            value = sample_bilinear(
                texture, texture_center + iris[0] * scale, texture_center + iris[1] * scale
            )
            outside_pupil = min(max((axis_distance - appearance.pupil_radius) * 3 + 0.5, 0.0), 1.0)
            albedo[i] = 0.04 + outside_pupil * (value - 0.04)
        else:
            outward = 1.0 if hit[2] < 0 else 2.0
            x = hit[0] * pixels_per_mm * outward
            y = hit[1] * pixels_per_mm * outward
            forward_cosine = max(dot(normal, to_vector(forward)), 0.0)
            attenuation = 1 - appearance.limb_darkening * (1 - forward_cosine)
            albedo[i] = (
                sample_bilinear(texture, texture_center + x, texture_center + y) * attenuation
            )
        reflected = add_scaled(ray, normal, 2 * cosine)
        for light_direction in light_directions:
            cosine_distance = 1 - dot(reflected, to_vector(light_direction))
            glint[i] += np.exp(-((cosine_distance / appearance.glint_size) ** 2)) * (
                1.0 if on_cornea else 0.3
            )
    return albedo, glint * appearance.glint_strength
