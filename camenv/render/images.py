"""Abstract images and occlusion matrices for a batch of scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from camenv.body.landmarks import place
from camenv.body.skeleton import BODY, LIMBS, indices, joint_names
from camenv.errors import InputError, number, one_of, shaped, whole_number
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.geometry.triangulation import clean_detections
from camenv.geometry.vectors import Axes, into, point, put
from camenv.kernels import in_threads, inline, kernel
from camenv.keys import chance, fork
from camenv.render import raster
from camenv.render.cube import FILL, outline_boxes, to_image, virtual_axes
from camenv.render.flat import LIMB_HALF_WIDTH, outline_flat, paint_order
from camenv.render.shaded import Shaded
from camenv.render.solids import LIMB_PARTS, PART_COLOURS, PART_COUNT, TORSO_CORNERS, fill_boxes, new_boxes
from camenv.scene.scenes import Scenes
from camenv.scene.sight import BLOCKED, VISIBLE

IMAGE_SIZES = (8, 4096)
_COLOURS, _LABELS = map(raster.new_inks, (PART_COLOURS, np.arange(1, PART_COUNT + 1, dtype=np.uint8)[:, None]))
_LIMB_COUNT = len(LIMBS)
_PART_JOINTS = np.array([indices(BODY, x) for x in (TORSO_CORNERS, *(2 * limb[:2] for limb in LIMB_PARTS.values()))])
_NO_DETECTIONS = np.empty((0, 0, 0, 0, 2), np.float32), np.empty((0, 0, 0, 0), np.float32)


@dataclass(frozen=True)
class Style:
    """How images are drawn, as shares from 0 to 1. The occlusion matrix that is observed stays true."""

    flat: float = 0.0  # Of images, that are flat rather than cube.
    dropped: float = 0.0  # Of limbs, that are left out.
    reversed: float = 0.0  # Of a flat image's overlapping pairs, that are stacked the wrong way round.

    def __post_init__(self) -> None:
        for name, share in vars(self).items():
            object.__setattr__(self, name, number(name, share, 0, 1))


STYLES: dict[str, Style | Shaded] = {
    "cube": Style(),
    "flat": Style(flat=1),
    "mixed": Style(flat=0.5),
    "shaded": Shaded(),
}


def find_style(style: str | Style | Shaded) -> Style | Shaded:
    return style if isinstance(style, Style | Shaded) else STYLES[one_of("style", style, STYLES, "give a Style")]


def draw_occlusion(scenes: Scenes, frames: int) -> np.ndarray:
    """[B, T, V, 9, 9], where a 1 says that the row's part hides the column's."""
    batch, views = scenes.rows.shape[:2]
    occlusion = np.empty((batch, frames, views, PART_COUNT, PART_COUNT), np.int8)
    in_threads(_occlude, batch, 2 * frames * views, scenes.body, scenes.rows, scenes.now, occlusion)
    return occlusion


def occlusion_matrix(poses: ArrayLike, cameras: Cameras, *, joints: str | Sequence[str] = "h36m17") -> np.ndarray:
    """[N, V, 9, 9] for world poses [N, J, 3] that include the 12 limb joints: a 1 where the row hides the column."""
    names = joint_names(joints)
    body = place(shaped("poses", poses, "N", len(names), 3), names, BODY)
    occlusion = np.empty((1, len(body), len(cameras), PART_COUNT, PART_COUNT), np.int8)
    _occlude(0, 1, body[None], np.array(cameras.rows())[None], np.zeros(1, np.int64), occlusion)
    return occlusion[0]


def draw_images(
    scenes: Scenes, frames: int, size: int, style: Style, labels: bool, limbs: tuple[np.ndarray, ...] | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Images [B, T, V, S, S, C], their occlusion matrices, and their virtual cameras' K and R.

    C is 3 for colours, or 1 for `labels`. Flat images need `limbs`: the 12 limb joints' keypoints and confidence.
    """
    shape, inks = (len(scenes.rows), frames, scenes.rows.shape[1]), _LABELS if labels else _COLOURS
    images = np.empty((*shape, size, size, 1 if labels else 3), np.uint8)
    occlusion = np.empty((*shape, PART_COUNT, PART_COUNT), np.int8)
    K, R = np.zeros((*shape, 3, 3)), np.empty((*shape, 3, 3))
    arguments = (
        scenes.body,
        scenes.rows,
        scenes.keys,
        scenes.now,
        blocked_parts(scenes, frames),
        style.flat,
        style.dropped,
        style.reversed,
        *(limbs or _NO_DETECTIONS),
        inks,
    )
    in_threads(_draw, shape[0] * frames, shape[2] * (3 + size**2 / 20_000), *arguments, images, occlusion, K, R)
    return images, occlusion, K, R


def blocked_parts(scenes: Scenes, frames: int) -> np.ndarray:
    """[B, T, V, 9 or 0]: a part is left out of the image if the room hides every one of its joints."""
    shape = len(scenes.rows), frames, scenes.rows.shape[1]
    if scenes.is_empty:
        return np.empty((*shape, 0), bool)
    scenes.block(scenes.body, sight := np.full((*shape, len(BODY)), VISIBLE, np.uint8))
    return np.ascontiguousarray((sight[..., _PART_JOINTS] == BLOCKED).all(-1))


@kernel
def _occlude(start: int, stop: int, body: np.ndarray, rows: np.ndarray, now: np.ndarray, occlusion: np.ndarray) -> None:
    boxes, corners, distances = new_boxes(), np.empty((PART_COUNT, 8, 5)), np.empty(PART_COUNT)
    (outlines, counts), (spans, reach) = raster.new_outlines(), raster.new_spans(raster.OVERLAP_ROWS)
    for b in range(start, stop):
        for t in range(occlusion.shape[1]):
            fill_boxes(body[b, now[b] + t], boxes)
            for v in range(rows.shape[1]):
                camera = lens.read_camera(rows[b, v])
                axes = virtual_axes(camera, point(body[b, now[b] + t], 0))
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
    now: np.ndarray,
    blocked: np.ndarray,
    flat_share: float,
    dropped_share: float,
    reversed_share: float,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    inks: np.ndarray,
    images: np.ndarray,
    occlusion: np.ndarray,
    K: np.ndarray,
    R: np.ndarray,
) -> None:
    _, frames, views, size = images.shape[:4]
    boxes, corners, distances = new_boxes(), np.empty((PART_COUNT, 8, 5)), np.empty(PART_COUNT)
    (outlines, counts), (coarse, coarse_reach) = raster.new_outlines(), raster.new_spans(raster.OVERLAP_ROWS)
    (spans, reach), order = raster.new_spans(size), np.empty(PART_COUNT, np.int64)
    points, found = np.empty((_LIMB_COUNT, 2)), np.empty(_LIMB_COUNT, np.bool_)
    stacking = np.empty((PART_COUNT, PART_COUNT), np.int8)
    for item in range(start, stop):
        b, t = divmod(item, frames)
        fill_boxes(body[b, now[b] + t], boxes)
        for v in range(views):
            camera = lens.read_camera(rows[b, v])
            axes = virtual_axes(camera, point(body[b, now[b] + t], 0))
            focal = outline_boxes(boxes, lens.centre(camera), axes, corners, outlines, counts, distances)
            raster.scan(outlines, counts, coarse, coarse_reach)
            raster.find_occlusion(coarse, coarse_reach, distances, occlusion[b, t, v])
            key = fork(fork(keys[b, 1], -1), v)
            flat = chance(key, -1) < flat_share
            if flat:
                _to_virtual(camera, axes, focal, keypoints[b, t, v], confidence[b, t, v], points, found)
                outline_flat(points, found, outlines, counts)
                _reverse_some(fork(key, now[b] + t), reversed_share, occlusion[b, t, v], stacking)
                paint_order(stacking, order)
            else:
                _far_to_near(distances, order)
            if flat or size != raster.OVERLAP_ROWS:
                raster.scan(outlines, counts, spans, reach)
            drawn = (spans, reach) if flat or size != raster.OVERLAP_ROWS else (coarse, coarse_reach)
            for limb in range(1, PART_COUNT):
                drawn[1][limb, 1] *= chance(key, -1 - limb) >= dropped_share
            for part in range(blocked.shape[3]):
                drawn[1][part, 1] *= not blocked[b, t, v, part]
            raster.paint(drawn[0], drawn[1], order, inks, images[b, t, v])
            for i in range(3):
                put(R[b, t, v], i, axes[i])
            K[b, t, v, 0, 0] = K[b, t, v, 1, 1] = focal * size
            K[b, t, v, 0, 2] = K[b, t, v, 1, 2] = (size - 1) / 2
            K[b, t, v, 2, 2] = 1


@inline
def _reverse_some(key: int, share: float, occlusion: np.ndarray, stacking: np.ndarray) -> None:
    for a in range(PART_COUNT):
        for b in range(a + 1):
            near, far = (b, a) if chance(key, a * PART_COUNT + b) < share else (a, b)
            stacking[a, b], stacking[b, a] = occlusion[near, far], occlusion[far, near]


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


def flat_image(
    keypoints: ArrayLike,
    occlusion: ArrayLike,
    *,
    joints: str | Sequence[str] = "h36m17",
    confidence: ArrayLike | None = None,
    size: int = 256,
) -> np.ndarray:
    """Draw a flat abstract image [size, size, 3] from one view's keypoints [J, 2] and occlusion matrix [9, 9].

    The figure is centred on the hips and zoomed to fit. A part with a missing joint is left out. Entries of the
    matrix may be probabilities: the row's part hides the column's where one is above a half and above its opposite.
    """
    names, size = joint_names(joints), whole_number("size", size, *IMAGE_SIZES)
    given = shaped("keypoints", keypoints, len(names), 2, finite=False)
    scores = None if confidence is None else shaped("confidence", confidence, len(names), finite=False)[None, None]
    pixels, scores = (array[0, 0, indices(names, LIMBS)] for array in clean_detections(given[None, None], scores))
    hides, found = shaped("occlusion", occlusion, PART_COUNT, PART_COUNT), scores > 0
    hips = found & np.array([name.endswith("hip") for name in LIMBS])
    points = (
        pixels - pixels[hips if hips.any() else found].mean(0, dtype=float) if found.any() else pixels.astype(float)
    )
    points = 0.5 + points * (FILL / 2 - LIMB_HALF_WIDTH) / np.abs(points[found]).max(initial=1e-9)
    image = np.empty((size, size, 3), np.uint8)
    _draw_flat(points, found, ((hides > 0.5) & (hides > hides.T)).astype(np.int8), _COLOURS, image)
    if not image.any():
        raise InputError("the keypoints hold no whole limb or torso, so there is nothing to draw")
    return image


@kernel
def _draw_flat(
    points: np.ndarray, found: np.ndarray, occlusion: np.ndarray, inks: np.ndarray, image: np.ndarray
) -> None:
    (outlines, counts), (spans, reach) = raster.new_outlines(), raster.new_spans(len(image))
    order = np.empty(PART_COUNT, np.int64)
    outline_flat(points, found, outlines, counts)
    paint_order(occlusion, order)
    raster.scan(outlines, counts, spans, reach)
    raster.paint(spans, reach, order, inks, image)
