"""Rasterization kernels for triangles and strands. `screen` holds x, y (px) and z (mm)."""

import numpy as np

from gaze_ros.geometry.interpolation import sample_bilinear
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray


@kernel
def project(points: FloatArray, matrix: FloatArray, offset: FloatArray) -> FloatArray:
    """Return (N, 3) screen coordinates of `points` under the projection [`matrix`, `offset`]."""
    screen = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        x = points[i, 0]
        y = points[i, 1]
        z = points[i, 2]
        depth = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + offset[2]
        screen[i, 0] = (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + offset[0]) / depth
        screen[i, 1] = (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + offset[1]) / depth
        screen[i, 2] = depth
    return screen


@kernel
def compute_vertex_normals(vertices: FloatArray, triangles: IntArray) -> FloatArray:
    """Return the (N, 3) area-weighted unit normals of `vertices`."""
    normals = np.zeros_like(vertices)
    for triangle in range(len(triangles)):
        a = triangles[triangle, 0]
        b = triangles[triangle, 1]
        c = triangles[triangle, 2]
        for axis in range(3):
            i = (axis + 1) % 3
            j = (axis + 2) % 3
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += area
            normals[b, axis] += area
            normals[c, axis] += area
    for vertex in range(len(normals)):
        scale = 1 / np.sqrt(
            normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2 + 1e-12
        )
        for axis in range(3):
            normals[vertex, axis] *= scale
    return normals


@kernel
def rasterize(
    screen: FloatArray, triangles: IntArray, height: int, width: int
) -> tuple[FloatArray, IntArray, FloatArray]:
    """Rasterize the front-facing `triangles` with a depth buffer.

    Returns:
        Per pixel: the depth (inf for none), the triangle index (-1 for none), and the barycentric
        weights of the second and third vertex.
    """
    depth = np.full((height, width), np.inf, np.float32)
    triangle_indices = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 2), np.float32)
    for triangle in range(len(triangles)):
        a = triangles[triangle, 0]
        b = triangles[triangle, 1]
        c = triangles[triangle, 2]
        ax = screen[a, 0]
        ay = screen[a, 1]
        az = screen[a, 2]
        bx = screen[b, 0]
        by = screen[b, 1]
        cx = screen[c, 0]
        cy = screen[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area >= 0:
            continue
        top = max(int(np.ceil(min(ay, by, cy))), 0)
        bottom = min(int(np.floor(max(ay, by, cy))), height - 1)
        left = max(int(np.ceil(min(ax, bx, cx))), 0)
        right = min(int(np.floor(max(ax, bx, cx))), width - 1)
        if top > bottom or left > right:
            continue
        bx = (bx - ax) / area
        by = (by - ay) / area
        cx = (cx - ax) / area
        cy = (cy - ay) / area
        bz = screen[b, 2] - az
        cz = screen[c, 2] - az
        for y in range(np.uint32(top), np.uint32(bottom + 1)):
            dy = np.float32(y) - ay
            for x in range(np.uint32(left), np.uint32(right + 1)):
                dx = np.float32(x) - ax
                weight_b = dx * cy - dy * cx
                weight_c = dy * bx - dx * by
                if min(weight_b, weight_c, np.float32(1) - weight_b - weight_c) < np.float32(-1e-4):
                    continue
                z = az + weight_b * bz + weight_c * cz
                if z < depth[y, x]:
                    depth[y, x] = z
                    triangle_indices[y, x] = triangle
                    weights[y, x, 0] = weight_b
                    weights[y, x, 1] = weight_c
    return depth, triangle_indices, weights


@kernel
def interpolate(
    values: FloatArray,
    column: int,
    triangles: IntArray,
    triangle: int,
    weight_b: float,
    weight_c: float,
) -> float:
    """Interpolate `column` of the per-vertex `values` in `triangle`, with barycentric weights."""
    first = values[triangles[triangle, 0], column]
    second = values[triangles[triangle, 1], column]
    third = values[triangles[triangle, 2], column]
    return first + weight_b * (second - first) + weight_c * (third - first)


@kernel
def render_skin(
    image: FloatArray,
    triangle_indices: IntArray,
    weights: FloatArray,
    triangles: IntArray,
    attributes: FloatArray,
    texture: ImageArray,
) -> None:
    """Draw the textured mesh into one `image` plane, from the buffers of `rasterize`.

    `attributes` is (vertices, 4): x and y in `texture`, a gain and an additive offset.
    """
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            triangle = triangle_indices[y, x]
            if triangle >= 0:
                weight_b = weights[y, x, 0]
                weight_c = weights[y, x, 1]
                u = interpolate(attributes, 0, triangles, triangle, weight_b, weight_c)
                v = interpolate(attributes, 1, triangles, triangle, weight_b, weight_c)
                gain = interpolate(attributes, 2, triangles, triangle, weight_b, weight_c)
                offset = interpolate(attributes, 3, triangles, triangle, weight_b, weight_c)
                image[y, x] = sample_bilinear(texture, u, v) * gain + offset


@kernel
def render_strands(
    image: FloatArray,
    depth: FloatArray,
    screen: FloatArray,
    radius: float,
    value: float,
    opacity: float,
) -> None:
    """Draw (strands, points, 3) `screen` polylines of `radius` pixels, with a `depth` test."""
    outer_radius = radius + 0.5
    for strand in screen:
        for i in range(len(strand) - 1):
            ax = strand[i, 0]
            ay = strand[i, 1]
            az = strand[i, 2]
            dx = strand[i + 1, 0] - ax
            dy = strand[i + 1, 1] - ay
            dz = strand[i + 1, 2] - az
            inverse_length = 1 / (dx * dx + dy * dy + 1e-9)
            top = max(int(np.ceil(ay + min(dy, 0) - outer_radius)), 0)
            bottom = min(int(ay + max(dy, 0) + outer_radius) + 1, image.shape[0])
            left = max(int(np.ceil(ax + min(dx, 0) - outer_radius)), 0)
            right = min(int(ax + max(dx, 0) + outer_radius) + 1, image.shape[1])
            for y in range(top, bottom):
                for x in range(left, right):
                    fraction = min(max(((x - ax) * dx + (y - ay) * dy) * inverse_length, 0.0), 1.0)
                    squared_distance = (x - ax - fraction * dx) ** 2 + (y - ay - fraction * dy) ** 2
                    if (
                        squared_distance < outer_radius * outer_radius
                        and az + fraction * dz < depth[y, x] + 0.5
                    ):
                        alpha = (
                            min(outer_radius - np.sqrt(squared_distance), 2 * radius, 1.0) * opacity
                        )
                        image[y, x] += alpha * (value - image[y, x])
