"""The abstract-image paper's method, slow and plain: QHull outlines, painted by Pillow and overlapped by shapely."""

import itertools

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from camenv import LIMBS
from camenv.geometry.lens import NEAR
from camenv.render import flat
from camenv.render.solids import LIMB_PARTS, TORSO_CORNERS, fill_boxes

FINE = 5  # Pillow paints every pixel that an edge touches, so it draws finely and pixel centres are read from that.
SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))


def hull(points):
    return shapely.Polygon(points[ConvexHull(points).vertices]) if len(points) > 2 else shapely.Polygon()


def cube_outlines(pose, centre, K, R):
    """Each part's polygon in pixels, and its distance."""
    boxes = np.empty((10, 5, 3))
    fill_boxes(pose, boxes)
    outlines = []
    for box in boxes[:9]:
        corners = (box[3] + SIGNS * box[4] @ box[:3] - centre) @ R.T
        ahead, behind = corners[corners[:, 2] >= NEAR], corners[corners[:, 2] < NEAR]
        cuts = [a + (b - a) * (NEAR - a[2]) / (b[2] - a[2]) for a in ahead for b in behind]
        pixels = np.vstack([ahead, *cuts]) @ K.T
        outlines.append(hull(pixels[:, :2] / pixels[:, 2:]))
    return outlines, np.linalg.norm(boxes[:9, 3] - centre, axis=1)


def flat_outlines(pixels, size):
    at = dict(zip(LIMBS, pixels))

    def rectangle(a, b, half_width):
        along = (b - a) / np.linalg.norm(b - a)
        reach = max(np.linalg.norm(b - a) / 2, half_width) * along
        return shapely.LineString([(a + b) / 2 - reach, (a + b) / 2 + reach]).buffer(half_width, cap_style="flat")

    corners = np.array([at[name] for name in TORSO_CORNERS])
    spine = rectangle(corners[:2].mean(0), corners[2:].mean(0), flat.TORSO_HALF_WIDTH * size)
    torso = hull(np.vstack([corners, shapely.get_coordinates(spine)]))
    return [torso, *(rectangle(at[a], at[b], flat.LIMB_HALF_WIDTH * size) for a, b, _ in LIMB_PARTS.values())]


def overlaps(outlines, size):
    """[9, 9]: the share of the image that each pair has in common."""
    frame = shapely.box(-0.5, -0.5, size - 0.5, size - 0.5)
    return np.array([[(a & b & frame).area * (a is not b) for b in outlines] for a in outlines]) / size**2


def labels(outlines, order, size):
    image, frame = Image.new("L", (size * FINE,) * 2), shapely.box(-2, -2, size + 2, size + 2)
    for part in order:
        if len(points := shapely.get_coordinates(outlines[part] & frame)) > 2:
            ImageDraw.Draw(image).polygon(((points + 0.5) * FINE).ravel().tolist(), fill=int(part) + 1)
    return np.asarray(image)[FINE // 2 :: FINE, FINE // 2 :: FINE]
