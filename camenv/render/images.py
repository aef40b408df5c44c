"""Abstract images and occlusion matrices for a batch of scenes."""

from functools import lru_cache

import numpy as np

from camenv.body.skeleton import LIMBS
from camenv.geometry import lens
from camenv.geometry.vectors import Axes, into, point, put
from camenv.kernels import in_threads, inline, kernel
from camenv.keys import chance, fork
from camenv.render import raster
from camenv.render.cube import outline_boxes, to_image, virtual_axes
from camenv.render.flat import outline_flat, paint_order
from camenv.render.solids import PART_COLOURS, PART_COUNT, fill_boxes, new_boxes
from camenv.scene.scenes import Scenes

FLAT_SHARE = {"cube": 0.0, "flat": 1.0, "mixed": 0.5}
IMAGE_SIZES = (8, 4096)
_LIMB_COUNT = len(LIMBS)
_NO_DETECTIONS = np.empty((0, 0, 0, 0, 2), np.float32), np.empty((0, 0, 0, 0), np.float32)


def draw_occlusion(scenes: Scenes, first: int, frames: int) -> np.ndarray:
    """[B, T, V, 9, 9], where a 1 says that the row's part hides the column's."""
    batch, views = scenes.rows.shape[:2]
    occlusion = np.empty((batch, frames, views, PART_COUNT, PART_COUNT), np.int8)
    in_threads(_occlude, batch, 2 * frames * views, scenes.body, scenes.rows, first, occlusion)
    return occlusion


def draw_images(
    scenes: Scenes, first: int, frames: int, size: int, style: str, labels: bool, limbs: tuple[np.ndarray, ...] | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Images [B, T, V, S, S, C], their occlusion matrices, and their virtual cameras' K and R.

    C is 3 for colours, or 1 for `labels`. Flat images need `limbs`: the 12 limb joints' keypoints and confidence.
    """
    shape, inks = (len(scenes.rows), frames, scenes.rows.shape[1]), part_inks(size, labels)
    images = np.empty((*shape, size, size, inks.shape[2]), np.uint8)
    occlusion = np.empty((*shape, PART_COUNT, PART_COUNT), np.int8)
    K, R = np.zeros((*shape, 3, 3)), np.empty((*shape, 3, 3))
    arguments = scenes.body, scenes.rows, scenes.keys[1], first, FLAT_SHARE[style], *(limbs or _NO_DETECTIONS), inks
    in_threads(_draw, shape[0] * frames, shape[2] * (3 + inks[0].size * size / 40_000), *arguments, images, occlusion, K, R)
    return images, occlusion, K, R


@lru_cache(8)
def part_inks(size: int, labels: bool) -> np.ndarray:
    """A whole row of each part's colour, or of its label: one more than its index, as 0 is the background."""
    colours = np.arange(1, PART_COUNT + 1, dtype=np.uint8)[:, None] if labels else PART_COLOURS
    return np.repeat(colours[:, None], size, 1)


@kernel
def _occlude(start: int, stop: int, body: np.ndarray, rows: np.ndarray, first: int, occlusion: np.ndarray) -> None:
    boxes, corners, distances = new_boxes(), np.empty((PART_COUNT, 8, 3)), np.empty(PART_COUNT)
    (outlines, counts), (spans, reach) = raster.new_outlines(), raster.new_spans(raster.OVERLAP_ROWS)
    for b in range(start, stop):
        for t in range(occlusion.shape[1]):
            fill_boxes(body[b, first + t], boxes)
            for v in range(rows.shape[1]):
                camera = lens.read_camera(rows[b, v])
                axes = virtual_axes(camera, point(body[b, first + t], 0))
                outline_boxes(boxes, lens.centre(camera), axes, corners, outlines, counts, distances)
                raster.scan(outlines, counts, spans, reach)
                raster.find_occlusion(spans, reach, distances, occlusion[b, t, v])


@kernel
def _draw(
    start: int,
    stop: int,
    body: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    first: int,
    flat_share: float,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    inks: np.ndarray,
    images: np.ndarray,
    occlusion: np.ndarray,
    K: np.ndarray,
    R: np.ndarray,
) -> None:
    _, frames, views, size = images.shape[:4]
    boxes, corners, distances = new_boxes(), np.empty((PART_COUNT, 8, 3)), np.empty(PART_COUNT)
    (outlines, counts), (coarse, coarse_reach) = raster.new_outlines(), raster.new_spans(raster.OVERLAP_ROWS)
    (spans, reach), order = raster.new_spans(size), np.empty(PART_COUNT, np.int64)
    points, found = np.empty((_LIMB_COUNT, 2)), np.empty(_LIMB_COUNT, np.bool_)
    for item in range(start, stop):
        b, t = divmod(item, frames)
        fill_boxes(body[b, first + t], boxes)
        for v in range(views):
            camera = lens.read_camera(rows[b, v])
            axes = virtual_axes(camera, point(body[b, first + t], 0))
            focal = outline_boxes(boxes, lens.centre(camera), axes, corners, outlines, counts, distances)
            raster.scan(outlines, counts, coarse, coarse_reach)
            raster.find_occlusion(coarse, coarse_reach, distances, occlusion[b, t, v])
            if chance(fork(keys[b], -1), v) < flat_share:
                _to_virtual(camera, axes, focal, keypoints[b, t, v], confidence[b, t, v], points, found)
                outline_flat(points, found, outlines, counts)
                paint_order(occlusion[b, t, v], order)
            else:
                _far_to_near(distances, order)
            raster.scan(outlines, counts, spans, reach)
            raster.paint(spans, reach, order, inks, images[b, t, v])
            for i in range(3):
                put(R[b, t, v], i, axes[i])
            K[b, t, v, 0, 0] = K[b, t, v, 1, 1] = focal * size
            K[b, t, v, 0, 2] = K[b, t, v, 1, 2] = (size - 1) / 2
            K[b, t, v, 2, 2] = 1


@inline
def _far_to_near(distances: np.ndarray, order: np.ndarray) -> None:
    for a in range(PART_COUNT):
        further = 0
        for b in range(PART_COUNT):
            further += (distances[b] > distances[a]) | ((distances[b] == distances[a]) & (b < a))
        order[further] = a


@inline
def _to_virtual(
    camera: lens.Camera,
    axes: Axes,
    focal: float,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
) -> None:
    for j in range(_LIMB_COUNT):
        ray = into(axes, lens.ray(camera, keypoints[j, 0], keypoints[j, 1]))
        found[j] = confidence[j] > 0 and ray[2] > lens.NEAR
        points[j, 0], points[j, 1] = to_image(ray, focal) if found[j] else (0.0, 0.0)
