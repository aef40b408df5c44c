"""The environment's speed. The comparison with OpenCV needs `opencv-python-headless`."""

import importlib.util
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numba
import numpy as np

import camenv
from camenv.body.skeleton import BODY
from camenv.render.raster import MIN_OVERLAP
from camenv.render.solids import PART_COUNT, SOLID_COUNT, fill_boxes
from recipes.benchmarks import seconds_each

BATCH, SIZE = 64, 256


def measure() -> Iterator[tuple[str, float]]:
    images, threads = camenv.make(views=1, observe=("image", "occlusion"), image_size=SIZE), numba.get_num_threads()
    images.reset(seed=0)
    views = camenv.make(views=4, observe=("image", "occlusion"), image_size=SIZE)
    many = seconds_each(lambda: views.sample(BATCH)), seconds_each(lambda: images.sample(BATCH))
    numba.set_num_threads(1)
    try:
        image = seconds_each(lambda: images.sample(BATCH), BATCH)
        yield "image and occlusion matrix, µs", 1e6 * image
        blank = np.empty((BATCH, SIZE, SIZE, 3), np.uint8)
        yield "  times the cost of only clearing it", image / seconds_each(lambda: blank.fill(0), BATCH)
        if importlib.util.find_spec("cv2"):
            corners = _corners()
            yield (
                "  times as fast as OpenCV",
                seconds_each(lambda: [_opencv(figure) for figure in corners], BATCH) / image,
            )
        yield f"  speed-up on {threads} threads, {BATCH} images", image * BATCH / many[1]
        yield (
            f"  speed-up on {threads} threads, {4 * BATCH} images",
            seconds_each(lambda: views.sample(BATCH)) / many[0],
        )
        step = _step_seconds(camenv.make(views=4, observe=("keypoints", "occlusion")))
        yield "step with 4 views, occlusion and reward, µs", 1e6 * step
        yield "  times the cost of a Pendulum-v1 step", step / _step_seconds(gymnasium.make("Pendulum-v1"))
        for noise in ("detector", "dapsa", "mvcpsa"):
            env = camenv.make(views=4, noise=noise)
            yield (
                f"window of 27 frames and 4 views, {noise} noise, µs",
                1e6 * seconds_each(partial(env.sample, BATCH, 27), BATCH),
            )
    finally:
        numba.set_num_threads(threads)
    for room in ("empty", "pillars", "crowd"):
        each = _step_seconds(gymnasium.make_vec("PoseRoom-v0", 256, room=room), 256)
        yield f"vector env of 256 on {threads} threads, {room} room: steps a second", 1 / each
        yield (
            "  times as many as Pendulum-v1's",
            _step_seconds(gymnasium.make_vec("Pendulum-v1", 256, "sync"), 256) / each,
        )


def _step_seconds(env: Any, envs: int = 0) -> float:
    """Resets included. `envs` is a vector env's size."""
    env.reset(seed=0)
    action = np.full(env.action_space.shape or (), 0.1, np.float32)

    def play() -> None:
        for _ in range(200):
            _, _, terminated, truncated, _ = env.step(action)
            if not envs and (terminated or truncated):
                env.reset()

    return seconds_each(play, 200 * max(envs, 1), *[2] * (envs > 0))


def _corners() -> np.ndarray:
    """[BATCH, 9, 8, 2]: our scenes' boxes in pixels, far to near. OpenCV gets these for free."""
    env = camenv.make(views=1, observe="labels", skeleton=BODY, image_size=SIZE)
    _, truth = env.sample(BATCH)
    figures, boxes, signs = [], np.empty((SOLID_COUNT, 5, 3)), 2 * np.array(list(np.ndindex(2, 2, 2))) - 1
    for b in range(BATCH):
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
