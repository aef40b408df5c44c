"""TotalCapture: `S1/walking2/gt_skel_gbl_pos.txt` and so on, with `calibration.cal` in a folder above."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from camenv.body.clips import Clip
from camenv.body.skeleton import joint_names
from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.metrics import nearest_rotation
from camenv.io.arrays import read_arrays
from camenv.io.datasets.recording import Recording, with_pelvis
from camenv.io.mocap import INCH, find_joints
from camenv.io.reading import read_text, reading

FPS, SEEN_SUBJECTS, TEST_ACTIONS = 60, ("S1", "S2", "S3"), ("walking2", "freestyle3", "acting3")
DETECTIONS = "detections.npz"  # The data set has none. A user may put their own beside each take's joints.


def read(path: Path) -> Iterator[Recording]:
    with reading(path, "TotalCapture's joints"):
        header, _, body = read_text(path).strip().partition("\n")
        labels = header.split()
        found = find_joints(labels, bones=True) | {"pelvis": labels.index("Hips"), "spine": labels.index("Spine2")}
        joints = np.array(body.split(), float).reshape(-1, len(labels), 3)[:, list(found.values())]
        place = re.search(r"(?i)s(\d)\W+([a-z]+\d)\W+[^/]*$", path.absolute().as_posix().replace("_", "-"))
        if not place:
            raise InputError("its folders must name its subject and action, as in S1/walking2")
        subject, action, names = f"S{place[1]}", place[2].lower(), tuple(found)
        joints = with_pelvis(np.roll(joints, 1, -1) * INCH, names)
    split = "test" if action in TEST_ACTIONS else "train" if subject in SEEN_SUBJECTS else "unused"
    above = [folder / "calibration.cal" for folder in path.absolute().parents[:4]]
    cameras = next((_read_cameras(file) for file in above if file.is_file()), None)
    if not (source := path.with_name(DETECTIONS)).is_file():
        yield Recording(Clip(joints, names, FPS, subject), action, split, cameras)
        return
    views = read_arrays(source)
    if cameras is None or len(views) != len(cameras) or views[0].names is None:
        raise InputError(f"{source}: needs `names`, and a view for each camera in a calibration.cal above it")
    detections = np.zeros((len(views[0].span), len(views), *views[0].people.shape[1:]), np.float32)
    for v, view in enumerate(views):
        detections[view.frames, v] = view.people
    frames = min(len(joints), len(detections))  # The videos and the motion capture can differ at the end.
    clip = Clip(joints[:frames], names, FPS, subject)
    yield Recording(clip, action, split, cameras, detections[:frames], joint_names(views[0].names))


def _read_cameras(path: Path) -> Cameras:
    with reading(path, "TotalCapture's calibration", 2**20):
        count, order, *numbers = map(float, read_text(path).split())
        rows = shaped("its cameras", np.reshape(numbers, (int(count), -1)), "V", 20 + int(order))
        K, distortion = np.tile(np.eye(3), (len(rows), 1, 1)), np.zeros((len(rows), 5))
        K[:, [0, 1, 0, 1], [0, 1, 2, 2]], distortion[:, 0] = rows[:, 4:8], rows[:, 8] * (order > 0)
        R = nearest_rotation(np.roll(rows[:, -12:-3].reshape(-1, 3, 3), 1, -1))
        return Cameras(K, distortion, R, rows[:, -3:], rows[:, [3, 1]] + 1)
