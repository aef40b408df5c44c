"""From a photo to an abstract image: through a 2D detector and `keypoints-to-abstract`, or `image-to-abstract`."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

import zoo
from camenv import InputError
from camenv.errors import one_of
from recipes.video.detectors import Detector, MediaPipeStill, names_of, people_in

ROUTES = {"detector": "keypoints-to-abstract", "network": "image-to-abstract"}  # And each one's bundled model.


def has_detector() -> bool:
    return importlib.util.find_spec("mediapipe") is not None


@dataclass(frozen=True)
class Route:
    model: zoo.ImageToAbstract | zoo.KeypointsToAbstract
    detector: Callable[[], Detector] = MediaPipeStill

    @property
    def name(self) -> str:
        return "network" if isinstance(self.model, zoo.ImageToAbstract) else "detector"

    def read(self, photo: Image.Image, box: np.ndarray | None = None) -> zoo.AbstractResult:
        """The person in `box` [2, 2], or else the most prominent one."""
        if isinstance(self.model, zoo.ImageToAbstract):
            return self.model.predict(photo, boxes=None if box is None else box.reshape(1, 4))
        detector = self.detector()  # A new one, as it may track from one image to the next.
        names, people = names_of(detector), people_in(detector, np.asarray(photo))
        person = max(people, key=lambda x: _prominence(x, box), default=np.zeros((len(names), 3)))
        return self.model.predict(person[None, :, :2], person[None, :, 2], joints=names)


def _prominence(person: np.ndarray, box: np.ndarray | None) -> float:
    seen = person[np.isfinite(person).all(1) & (person[:, 2] > 0)]
    if box is not None:
        seen = seen[((seen[:, :2] >= box[0]) & (seen[:, :2] <= box[1])).all(1)]
    return float(np.ptp(seen[:, :2], axis=0).max() * seen[:, 2].sum()) if len(seen) else 0.0


def find_route(route: str | None = None, model: Any = None, detector: Callable[[], Detector] | None = None) -> Route:
    """By default the route that `model` or `detector` belongs to; or the detector's, if one is installed."""
    route = route and one_of("route", route.lower(), ROUTES)
    model = model or ROUTES[route or ("detector" if detector or has_detector() else "network")]
    model = (
        zoo.load_as(model, zoo.ImageToAbstract, zoo.KeypointsToAbstract)
        if isinstance(model, str | os.PathLike)
        else model
    )
    found = Route(model, detector or MediaPipeStill)
    if route not in (None, found.name) or (detector and found.name != "detector"):
        raise InputError(f"{model.family} is the {found.name} route's model; leave out --route and --detector")
    return found
