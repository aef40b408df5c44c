"""Videos in, and videos out. They need the `video` extra."""

from recipes.video.detectors import Detector, MediaPipe

__all__ = ["Detector", "MediaPipe"]
