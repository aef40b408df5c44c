"""camenv lift CAM1 CAM2 ... --image-size 1080x1920 --fps 60 --out out

Reads the options as they are typed, and says what was found.
"""

import re
from pathlib import Path
from typing import Any

from camenv import InputError
from recipes.capture import lift_files
from recipes.capture.result import FILES, REPORT
from recipes.capture.sources import is_video
from recipes.imports import import_named
from recipes.outputs import check_free


def lift(
    paths: list[Path], out: Path, force: bool, joints: str | None, image_size: str | None, fps: str | None,
    offsets: str | None, overlay: bool, detector: str | None, **options: Any,
) -> None:  # fmt: skip
    check_free(out, FILES, force)
    if (overlay or detector) and not any(map(is_video, paths)):
        raise InputError("--overlay and --detector are for videos, and none was given")
    if detector:
        options["detector"] = import_named(detector, "a detector's class")
    capture = lift_files(
        paths,
        joints=joints.split(",") if joints and "," in joints else joints,
        image_size=None if image_size is None else [_size(size) for size in image_size.split(",")],
        fps=_numbers("--fps", fps),
        offsets=_numbers("--offsets", offsets),
        keep=out / "detections",
        **options,
    )
    capture.save(out, force, overlay)
    for view in capture.views:
        print(f"{view.name}: subject seen in {view.seen:.0%} of frames, error {view.error_px:.1f} px. {view.advice}")
    if len(people := capture.views[0].people) > 1:
        listed = "; ".join(f"{number} is {where}" for number, where in enumerate(people, 1))
        print(f"To follow somebody else, pass --person. In {capture.views[0].name}, {listed}.")
    frames, joint_count = capture.clip.joints.shape[:2]
    print(*capture.notes, f"wrote {frames:,} frames of {joint_count} joints to {out}; open {out / REPORT}", sep="\n")


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*[xX×]\s*(\d{1,6})\s*", text)):
        raise InputError(f"--image-size has {text!r}; give WIDTHxHEIGHT, such as 1920x1080, once or for each camera")
    return int(found[1]), int(found[2])


def _numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{option} is {text!r}; give numbers between commas, with a point for decimals") from None
