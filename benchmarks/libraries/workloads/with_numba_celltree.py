"""Find which triangles of a mesh hold some points, and how much of each lies in some boxes."""

import numpy as np
import scipy.spatial

EDIT = "geometry_utils.py", "polygon_area", "0.5 * area", "0.6 * area"


def prepare(count=100_000):
    from numba_celltree import CellTree2d

    random = np.random.default_rng(0)
    vertices, points = random.random((count, 2)), random.random((5 * count, 2))
    faces = scipy.spatial.Delaunay(vertices).simplices
    corners = points[: count // 5]
    boxes = np.repeat(corners, 2, axis=1) + np.array([0, 2, 0, 2]) / np.sqrt(count)

    def run():
        tree = CellTree2d(vertices, faces, -1)
        return np.append(tree.locate_points(points), tree.intersect_boxes(boxes)[2].sum())

    return run


def first():
    return prepare(100)()
