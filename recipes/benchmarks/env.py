"""The environments, through `step`, `sample` and the vector env. OpenCV is timed too if it is installed."""

import importlib.util
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import camenv
from camenv.body.skeleton import BODY
from camenv.render.images import STYLES
from camenv.render.raster import MIN_OVERLAP
from camenv.render.solids import PART_COUNT, SOLID_COUNT, fill_boxes
from camenv.scene.noise import NOISES
from camenv.scene.rigs import RIGS
from camenv.scene.rooms import ROOMS
from recipes.benchmarks.timing import Baseline, Job, Row

SIZE, STEPS = 256, 100
_VIEWS, _BATCHES, _ENVS = (1, 4, 32), (1, 64, 640), (2, 256, 2560)
_SEEDS = itertools.count(100)
_WITH_OCCLUSION = "keypoints", "occlusion"


def rows(folder: Path) -> Iterator[Row]:
    _seeded().sample(64)  # Fills the pool of built-in motion, which the first episodes otherwise wait for.
    pendulum = Baseline("Pendulum-v1", lambda _: _steps(gymnasium.make("Pendulum-v1")))
    pendulums = Baseline("Pendulum-v1", lambda n: _steps(gymnasium.make_vec("Pendulum-v1", n, "sync")), 64)
    yield Row("make", "views", _VIEWS, lambda n: partial(camenv.make, views=n))
    yield Row("reset", "views", _VIEWS, lambda n: _seeded(views=n).reset)
    yield Row("fill the pool of built-in motion", "pool", (1,), lambda _: _fill_pool)
    yield Row("render", "views", _VIEWS, lambda n: _seeded(views=n).render)
    for room in ROOMS:
        single = partial(_single, observe=_WITH_OCCLUSION, room=room)
        yield Row(f"step with occlusion, {room} room", "views", _VIEWS, single, pendulum, repeats=STEPS)
    yield Row("step with images", "views", _VIEWS, partial(_single, observe="image"), repeats=STEPS)
    yield Row("step, ViewSelect", "views", (3, 8, 32), partial(_single, id="ViewSelect-v0"), pendulum, repeats=STEPS)
    for room in ROOMS:
        vector = partial(_vector, "PoseRoom-v0", room=room)
        yield Row(f"vector step, {room} room, threaded", "envs", _ENVS, vector, pendulums, True, STEPS)
    yield Row(
        "vector step, ViewSelect, threaded", "envs", _ENVS, partial(_vector, "ViewSelect-v0"), pendulums, True, STEPS
    )
    yield Row("vector render", "envs", (1, 4, 40), lambda n: _seeded_vector("PoseRoom-v0", n).render)
    yield Row("sample 64 of 27 frames", "views", _VIEWS, lambda n: _sample(64, 27, views=n))
    yield Row("sample 1", "frames", (1, 900, 9000), partial(_sample, 1))
    for argument, names in {"rig": [*RIGS], "noise": [*NOISES], "room": [*ROOMS]}.items():
        for name in names:
            options: dict[str, Any] = {argument: name}
            windows = partial(_sample, frames=27, **options)
            yield Row(f"sample 27 frames, {name} {argument}", "samples", _BATCHES, windows)
    clearing = Baseline("clearing them", lambda n: partial(np.ones((n, SIZE, SIZE, 3), np.uint8).fill, 0))
    images = partial(_sample, views=1, observe=("image", "occlusion"))
    for style in STYLES:
        yield Row(f"sample images, {style} style", "images", _BATCHES, partial(images, style=style), clearing)
    yield Row("sample images, threaded", "images", _BATCHES, images, Baseline("one thread", images), True)
    if importlib.util.find_spec("cv2"):
        yield Row("sample images, beside OpenCV", "images", _BATCHES, images, Baseline("OpenCV", _with_opencv))


def _fill_pool() -> object:
    return camenv.make(motions=camenv.GeneratedMotions(seed=next(_SEEDS))).sample(64)


def _seeded(**arguments: Any) -> camenv.PoseRoom:
    (env := camenv.make(**arguments)).reset(seed=0)
    return env


def _seeded_vector(name: str, count: int, **arguments: Any) -> Any:
    (env := gymnasium.make_vec(name, count, **arguments)).reset(seed=0)
    return env


def _sample(size: int, frames: int = 1, **arguments: Any) -> Job:
    return partial(_seeded(**arguments).sample, size, frames)


def _single(views: int, **arguments: Any) -> Job:
    return _steps(camenv.make(views=views, **arguments))


def _vector(name: str, count: int, **arguments: Any) -> Job:
    return _steps(gymnasium.make_vec(name, count, **arguments))


def _steps(env: Any) -> Job:
    """Resets included."""
    env.reset(seed=0)
    env.action_space.seed(0)
    action = env.action_space.sample()
    action, resets_itself = action * 0 + 0.1 if action.dtype.kind == "f" else action, hasattr(env, "num_envs")

    def play() -> None:
        for _ in range(STEPS):
            _, _, terminated, truncated, _ = env.step(action)
            if not resets_itself and (terminated or truncated):
                env.reset()

    return play


def _with_opencv(count: int) -> Job:
    figures = _corners(count)
    return lambda: [_opencv(figure) for figure in figures]


def _corners(count: int) -> np.ndarray:
    """[count, 9, 8, 2]: our scenes' boxes in pixels, far to near. OpenCV gets these for free."""
    env = camenv.make(views=1, observe="labels", skeleton=BODY, image_size=SIZE)
    _, truth = env.sample(count)
    figures, boxes, signs = [], np.empty((SOLID_COUNT, 5, 3)), 2 * np.array(list(np.ndindex(2, 2, 2))) - 1
    for b in range(count):
        fill_boxes(truth["joints"][b, 0], boxes)
        world = boxes[:PART_COUNT, 3:4] + signs * boxes[:PART_COUNT, 4:] @ boxes[:PART_COUNT, :3]
        local = (world + truth["t"][b, 0] @ truth["R"][b, 0]) @ (
            truth["image_K"][b, 0, 0] @ truth["image_R"][b, 0, 0]
        ).T
        figures.append((local[..., :2] / local[..., 2:])[np.argsort(-local[..., 2].mean(1))])
    return np.array(figures, np.float32)


def _opencv(corners: np.ndarray) -> tuple[np.ndarray, list[bool]]:
    import cv2

    image, outlines = np.zeros((SIZE, SIZE, 3), np.uint8), [cv2.convexHull(box) for box in corners]
    for outline, colour in zip(outlines, camenv.PART_COLOURS.tolist()):
        cv2.fillConvexPoly(image, np.int32(outline), colour)  # type: ignore[call-overload]
    pairs = itertools.combinations(outlines, 2)
    return image, [cv2.intersectConvexConvex(a, b)[0] > MIN_OVERLAP * SIZE**2 for a, b in pairs]
