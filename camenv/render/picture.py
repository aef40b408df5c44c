"""Pictures for people: stick figures in a room, and in each camera's view."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from camenv.body.skeleton import BODY, PARENT
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.scene.obstacles import FIRST, STOP
from camenv.scene.obstacles import HEIGHT as TOP

HEIGHT = 480
PAPER, INK, GRID = (250, 250, 248), (60, 60, 70), (215, 215, 212)
LEFT, RIGHT, GHOST = (30, 110, 220), (215, 60, 50), (185, 185, 190)
_TRUNK = [(f"left_{part}", f"right_{part}") for part in ("shoulder", "hip")]
_TRUNK += [(f"{side}_shoulder", f"{side}_hip") for side in ("left", "right")]
_SOLID = (150, 125, 90)
_ZOOM = 2  # Drawn larger and then shrunk, which smooths the lines.


class Setting(NamedTuple):
    """What else is in a room: `solids` and `edges`, as `scene.obstacles` describes them, and other people's poses."""

    solids: np.ndarray = np.zeros((0, 6))
    edges: np.ndarray = np.zeros((0, 4))
    others: np.ndarray = np.zeros((0, len(BODY), 3))


_EMPTY = Setting()


def draw_room(
    cameras: Cameras,
    body: np.ndarray,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    names: Sequence[str],
    setting: Setting,
) -> np.ndarray:
    """The room with a pose [len(BODY), 3] in it, beside each view's detections of it; RGB, `HEIGHT` pixels high."""
    walls = setting.edges[: int(setting.solids[:1, STOP].sum()), :2]
    eye = (
        overview(np.pad(0.8 * walls + 0.2 * walls.mean(0), ((0, 0), (0, 1))), steep=True)
        if len(walls)
        else overview(np.vstack([cameras.centres, body]))
    )
    world = draw_world(eye, [(body, BODY, None)], cameras, setting)
    return np.hstack([np.asarray(world), np.asarray(draw_views(cameras, keypoints, confidence, names, body, setting))])


def draw_views(
    cameras: Cameras,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    names: Sequence[str],
    body: np.ndarray | None = None,
    setting: Setting = _EMPTY,
) -> Image.Image:
    """A grid of the cameras' images with their detections [V, J, 2]; over the true `body`, in grey, if it is given."""
    rows = round(math.sqrt(len(cameras)))
    side, columns = HEIGHT // rows, math.ceil(len(cameras) / rows)
    grid = Image.new("RGB", (columns * side * _ZOOM, HEIGHT * _ZOOM), PAPER)
    for v in range(len(cameras)):
        seen = {name: pixel for name, pixel, score in zip(names, keypoints[v], confidence[v]) if score > 0}
        view = _draw_view(cameras[v], str(v), seen, body, (side - 6) * _ZOOM, setting)
        x, y = ((index + 0.5) * side * _ZOOM for index in (v % columns, v // columns))
        grid.paste(view, (int(x - view.width / 2), int(y - view.height / 2)))
    return grid.reduce(_ZOOM)


def overview(points: np.ndarray, least_radius: float = 2.0, azimuth: float = -1.2, steep: bool = False) -> Cameras:
    """A camera above the room that has the points [N, 3] in view."""
    middle = np.array([*(points.min(0) + points.max(0))[:2] / 2, 0.9])
    radius = max(least_radius, 1.12 * np.linalg.norm(points - middle, axis=1).max())
    level, rise = (0.5, 0.866) if steep else (0.92, 0.392)
    outward = np.array([level * math.cos(azimuth), level * math.sin(azimuth), rise])
    row, size = np.zeros(lens.ROW), float(HEIGHT)
    lens.write_lens(row, 1.9 * size, 1.9 * size, size / 2, size / 2, size, size)
    lens.write_pose(row, lens.facing(tuple(-outward), 0.0), tuple(middle + 4 * radius * outward))
    return Cameras.from_rows(row[None])


def draw_world(
    eye: Cameras,
    figures: Sequence[tuple[np.ndarray, Sequence[str], tuple | None]],
    cameras: Cameras | None = None,
    setting: Setting = _EMPTY,
) -> Image.Image:
    """The floor, numbered cameras, and figures: each a pose, its joints' names, and one colour or None for sides."""
    image = Image.new("RGB", (HEIGHT * _ZOOM,) * 2, PAPER)
    pen = _Pen(image, eye, _ZOOM)
    pen.floor(np.round(eye.centres[0] + eye.R[0, 2] * (0.9 - eye.centres[0, 2]) / eye.R[0, 2, 2]))
    pen.setting(setting)
    for v in range(len(cameras) if cameras else 0):
        assert cameras is not None
        pen.camera(cameras[v], str(v))
    for figure in figures:
        pen.figure(*figure)
    return image.reduce(_ZOOM)


def _draw_view(
    camera: Cameras, label: str, seen: dict[str, np.ndarray], body: np.ndarray | None, side: int, setting: Setting
) -> Image.Image:
    zoom = side / camera.image_size.max()
    view = Image.new("RGB", tuple(np.ceil(camera.image_size[0] * zoom).astype(int).tolist()), "white")
    pen = _Pen(view, camera, zoom)
    pen.floor(np.zeros(3))
    if body is not None:
        pen.figure(body, BODY, GHOST)
    pen.setting(setting)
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
        self.draw, self.eye, self.zoom = ImageDraw.Draw(image, "RGBA"), eye, zoom

    def lines(self, segments: np.ndarray, colours: Sequence[tuple], width: float) -> None:
        """Segments [N, 2, 3]."""
        for i, pixels in self._project(segments):
            self.draw.line(pixels, colours[i % len(colours)], round(width * _ZOOM))

    def _project(self, shapes: np.ndarray) -> list[tuple[int, list[float]]]:
        """Shapes [N, corners, 3], far ones first. Those well outside the view, where lenses fold, are left out."""
        local = shapes @ self.eye.R[0].T + self.eye.t[0]
        edge = 1.5 * self.eye.image_size[0].max() / 2 / self.eye.K[0, 0, 0] + 0.2
        shown = (np.linalg.norm(local[..., :2], axis=-1) < edge * local[..., 2]).all(1)
        pixels = (self.eye.project(shapes)[:, 0] * self.zoom).reshape(len(shapes), -1).tolist()
        return [(i, pixels[i]) for i in np.argsort(-local[..., 2].sum(1)) if shown[i]]

    def setting(self, setting: Setting) -> None:
        """Walls as a line on the floor, and obstacles as glass, so that what they hide can be seen."""
        for k, solid in enumerate(setting.solids):
            feet = np.pad(
                setting.edges[int(solid[FIRST]) : int(solid[STOP])].reshape(-1, 2, 2), ((0, 0), (0, 0), (0, 1))
            )
            if len(feet):
                self.lines(feet, [_SOLID], 1)
            if k and len(feet):
                levels = np.linspace([0, 0, 0], [0, 0, solid[TOP]], 13)[:, None, None] + feet
                self.lines(levels[-1], [_SOLID], 1)
                for _, pixels in self._project(np.concatenate([levels[:-1], levels[1:, :, ::-1]], 2).reshape(-1, 4, 3)):
                    self.draw.polygon(pixels, (*_SOLID, 40))
        for person in setting.others:
            self.figure(person, BODY, _SOLID)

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
