"""camenv lift CAM1 CAM2 ... --joints body25b --image-size 1080x1920 --fps 60 --out out

Motion capture from each camera's OpenPose detections.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

import zoo
from camenv import LAYOUTS, Clip, InputError, save_motion
from camenv.body.clips import FPS_RANGE
from camenv.body.skeleton import joint_names
from camenv.errors import number, whole_number
from camenv.geometry.cameras import MAX_VIEWS, rows_to_arrays
from camenv.io.openpose import read_openpose
from recipes.following import follow
from recipes.outputs import check_free

MOTION = "motion.npz"


def lift_folders(
    folders: Sequence[Path],
    out: Path,
    model: str,
    joints: str | None,
    image_size: str | None,
    fps: float,
    height: float | None = None,
    force: bool = False,
) -> zoo.LiftResult:
    whole_number("the number of cameras", len(folders), 1, MAX_VIEWS)
    check_free(out, [MOTION], force)
    fps, sizes, lifter = number("--fps", fps, *FPS_RANGE), parse_sizes(image_size, len(folders)), load_lifter(model)
    views = []
    for folder in tqdm(folders, "reading", unit="camera", leave=False, disable=None):
        frames = read_openpose(folder)
        poses, crowd = follow(frames, fps)
        if not poses:
            raise InputError(f"{folder}: nobody was detected in any frame; leave this camera out")
        others = f", among up to {crowd} people" if crowd > 1 else ""
        tqdm.write(f"{folder}: followed one person in {len(poses):,} of {len(frames):,} frames{others}")
        views.append((min(frames), max(frames), poses))
    detections = _stack(folders, views)
    names = _layout(joints, detections.shape[2])
    result = lifter.lift(
        detections[..., :2], detections[..., 2], joints=names, image_size=sizes, fps=fps, height=height
    )
    save_motion(out / MOTION, Clip(result.joints, tuple(result.names), fps), **rows_to_arrays(result.cameras.rows()))
    print(f"wrote {out / MOTION}: {len(result.joints):,} frames of {len(result.names)} joints, and the cameras")
    return result


def load_lifter(model: str) -> zoo.Lifter:
    if not isinstance(lifter := zoo.from_pretrained(model), zoo.Lifter):
        raise InputError(f"{model} is a {lifter.family} model, which does not lift keypoints")
    return lifter


def parse_sizes(text: str | None, views: int) -> np.ndarray:
    found = [re.fullmatch(r"\s*(\d{1,6})\s*[xX×]\s*(\d{1,6})\s*", size) for size in (text or "").split(",")]
    if not all(found) or len(found) not in (1, views):
        given = "is needed, as OpenPose's files do not hold it" if text is None else f"is {text!r}"
        raise InputError(f"--image-size {given}; give WIDTHxHEIGHT, such as 1920x1080, once or for all {views} cameras")
    return np.broadcast_to([[int(size[1]), int(size[2])] for size in found if size], (views, 2))


def _stack(folders: Sequence[Path], views: list[tuple[int, int, dict[int, np.ndarray]]]) -> np.ndarray:
    """[T, V, J, 3], with equal frame numbers taken to be the same moment."""
    if max(view[0] for view in views) > min(view[1] for view in views):
        spans = ", ".join(f"{folder} has {first} to {last}" for folder, (first, last, _) in zip(folders, views))
        raise InputError(f"the cameras share no frame number ({spans}); number the same moment alike in each")
    counts = [len(next(iter(poses.values()))) for _, _, poses in views]
    if len(set(counts)) > 1:
        found = ", ".join(f"{folder} has {count}" for folder, count in zip(folders, counts))
        raise InputError(f"the cameras differ in their number of joints ({found}); use one detector for all")
    first, last = min(view[0] for view in views), max(view[1] for view in views)
    detections = np.zeros((last - first + 1, len(views), counts[0], 3), np.float32)
    for v, (_, _, poses) in enumerate(views):
        detections[[frame - first for frame in poses], v] = list(poses.values())
    return detections


def _layout(joints: str | None, count: int) -> Sequence[str]:
    fitting = [name for name, names in LAYOUTS.items() if len(names) == count]
    advice = f"pass --joints {' or '.join([*fitting, f'with {count} names between commas'])}"
    if joints is None and len(fitting) != 1:
        raise InputError(f"the files have {count} joints, and do not say which; {advice}")
    names = joint_names(joints.split(",") if joints and "," in joints else joints or fitting[0])
    if len(names) != count:
        raise InputError(f"--joints {joints} has {len(names)} joints, but the files have {count}; {advice}")
    return names
