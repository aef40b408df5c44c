"""Pictures for people: stick figures in a room, and in each camera's view."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image, ImageDraw

from camenv.body.skeleton import BODY, PARENT
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras

HEIGHT = 480
PAPER, INK, GRID = (250, 250, 248), (60, 60, 70), (215, 215, 212)
LEFT, RIGHT, GHOST = (30, 110, 220), (215, 60, 50), (185, 185, 190)
_TRUNK = [(f"left_{part}", f"right_{part}") for part in ("shoulder", "hip")]
_TRUNK += [(f"{side}_shoulder", f"{side}_hip") for side in ("left", "right")]
_ZOOM = 2  # Drawn larger and then shrunk, which smooths the lines.


def draw_room(
    cameras: Cameras, body: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """The room with a pose [len(BODY), 3] in it, beside each view's detections of it; RGB, `HEIGHT` pixels high."""
    world = draw_world(overview(np.vstack([cameras.centres, body])), [(body, BODY, None)], cameras)
    return np.hstack([np.asarray(world), np.asarray(draw_views(cameras, keypoints, confidence, names, body))])


def draw_views(
    cameras: Cameras,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    names: Sequence[str],
    body: np.ndarray | None = None,
) -> Image.Image:
    """A grid of the cameras' images with their detections [V, J, 2]; over the true `body`, in grey, if it is given."""
    rows = round(math.sqrt(len(cameras)))
    side, columns = HEIGHT // rows, math.ceil(len(cameras) / rows)
    grid = Image.new("RGB", (columns * side * _ZOOM, HEIGHT * _ZOOM), PAPER)
    for v in range(len(cameras)):
        seen = {name: pixel for name, pixel, score in zip(names, keypoints[v], confidence[v]) if score > 0}
        view = _draw_view(cameras[v], str(v), seen, body, (side - 6) * _ZOOM)
        x, y = ((index + 0.5) * side * _ZOOM for index in (v % columns, v // columns))
        grid.paste(view, (int(x - view.width / 2), int(y - view.height / 2)))
    return grid.reduce(_ZOOM)


def overview(points: np.ndarray, least_radius: float = 2.0, azimuth: float = -1.2) -> Cameras:
    """A camera above the room that has the points [N, 3] in view."""
    middle = np.array([*(points.min(0) + points.max(0))[:2] / 2, 0.9])
    radius = max(least_radius, 1.12 * np.linalg.norm(points - middle, axis=1).max())
    outward = np.array([0.92 * math.cos(azimuth), 0.92 * math.sin(azimuth), 0.392])
    row, size = np.zeros(lens.ROW), float(HEIGHT)
    lens.write_lens(row, 1.9 * size, 1.9 * size, size / 2, size / 2, size, size)
    lens.write_pose(row, lens.facing(tuple(-outward), 0.0), tuple(middle + 4 * radius * outward))
    return Cameras.from_rows(row[None])


def draw_world(
    eye: Cameras, figures: Sequence[tuple[np.ndarray, Sequence[str], tuple | None]], cameras: Cameras | None = None
) -> Image.Image:
    """The floor, numbered cameras, and figures: each a pose, its joints' names, and one colour or None for sides."""
    image = Image.new("RGB", (HEIGHT * _ZOOM,) * 2, PAPER)
    pen = _Pen(image, eye, _ZOOM)
    pen.floor(np.round(eye.centres[0] + eye.R[0, 2] * (0.9 - eye.centres[0, 2]) / eye.R[0, 2, 2]))
    for v in range(len(cameras) if cameras else 0):
        assert cameras is not None
        pen.camera(cameras[v], str(v))
    for figure in figures:
        pen.figure(*figure)
    return image.reduce(_ZOOM)


def _draw_view(
    camera: Cameras, label: str, seen: dict[str, np.ndarray], body: np.ndarray | None, side: int
) -> Image.Image:
    zoom = side / camera.image_size.max()
    view = Image.new("RGB", tuple(np.ceil(camera.image_size[0] * zoom).astype(int).tolist()), "white")
    pen = _Pen(view, camera, zoom)
    pen.floor(np.zeros(3))
    if body is not None:
        pen.figure(body, BODY, GHOST)
    for child, parent in _bones(seen):
        pen.draw.line((np.r_[seen[child], seen[parent]] * zoom).tolist(), _colour(child), _ZOOM)
    for name, pixel in seen.items():
        pen.draw.circle((pixel * zoom).tolist(), 1.5 * _ZOOM, _colour(name))
    pen.draw.rectangle((0, 0, view.width - 1, view.height - 1), outline=INK, width=_ZOOM)
    pen.draw.text((4 * _ZOOM, 2 * _ZOOM), label, INK, font_size=12 * _ZOOM)
    return view


def _bones(names: Collection[str]) -> list[tuple[str, str]]:
    bones = [*PARENT.items(), *([] if "neck" in names else _TRUNK)]
    return [(child, parent) for child, parent in bones if child in names and parent in names]


def _colour(joint: str) -> tuple[int, int, int]:
    return {"left": LEFT, "right": RIGHT}.get(joint.split("_")[0], INK)


class _Pen:
    """Draws lines of the world as one camera sees them."""

    def __init__(self, image: Image.Image, eye: Cameras, zoom: float) -> None:
        self.draw, self.eye, self.zoom = ImageDraw.Draw(image), eye, zoom

    def lines(self, segments: np.ndarray, colours: Sequence[tuple], width: float) -> None:
        """Segments [N, 2, 3], far ones first. Those well outside the view, where lenses fold, are left out."""
        local = segments @ self.eye.R[0].T + self.eye.t[0]
        edge = 1.5 * self.eye.image_size[0].max() / 2 / self.eye.K[0, 0, 0] + 0.2
        shown = (np.linalg.norm(local[..., :2], axis=-1) < edge * local[..., 2]).all(1)
        pixels = (self.eye.project(segments)[:, 0] * self.zoom).reshape(-1, 4).tolist()
        for i in np.argsort(-local[..., 2].sum(1)):
            if shown[i]:
                self.draw.line(pixels[i], colours[i % len(colours)], round(width * _ZOOM))

    def floor(self, middle: np.ndarray) -> None:
        """A grid of metres."""
        across, along = np.mgrid[-4:5, -4:4:0.5].reshape(2, -1, 1)
        segments = np.stack(np.broadcast_arrays(across, along + np.array([0, 0.5]), 0), -1)
        self.lines(np.concatenate([segments, segments[..., [1, 0, 2]]]) + middle * [1, 1, 0], [GRID], 1)

    def figure(self, pose: np.ndarray, names: Sequence[str], colour: tuple | None) -> None:
        at = dict(zip(names, pose))
        bones = _bones(at)
        colours = [colour or _colour(child) for child, _ in bones]
        self.lines(np.array([(at[a], at[b]) for a, b in bones]), colours, 3 if colour else 2)

    def camera(self, camera: Cameras, label: str) -> None:
        centre, half = camera.centres[0], camera.image_size[0] / 2 / camera.K[0, 0, 0]
        ring = (
            centre
            + 0.4
            * np.array([(x * half[0], y * half[1], 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
            @ camera.R[0]
        )
        self.lines(np.array([(centre, centre * [1, 1, 0])]), [GHOST], 1)
        self.lines(np.array([*((centre, corner) for corner in ring), *zip(ring, np.roll(ring, 1, 0))]), [INK], 1)
        x, y = self.eye.project(centre[None])[0, 0] * self.zoom
        self.draw.text((x, y - 10 * _ZOOM), label, INK, anchor="mb", font_size=12 * _ZOOM)
