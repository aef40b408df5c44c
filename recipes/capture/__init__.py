"""Motion capture from detection files: `lift_files` is `camenv lift` in Python."""

from recipes.capture.pipeline import lift_files
from recipes.capture.result import Capture

__all__ = ["Capture", "lift_files"]
