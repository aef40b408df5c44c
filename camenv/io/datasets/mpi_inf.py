"""MPI-INF-3DHP: `S1/Seq1/annot.mat` and its `camera.calibration` for training; `TS1/annot_data.mat` for testing."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from scipy.spatial.transform import Rotation

from camenv.body.clips import Clip
from camenv.body.skeleton import indices
from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.metrics import nearest_rotation
from camenv.io.datasets.recording import Recording, with_pelvis
from camenv.io.mocap import on_floor
from camenv.io.reading import read_text, reading

NAMES = (
    *("head_top", "neck"),
    *(f"{side}_{part}" for side in ("right", "left") for part in ("shoulder", "elbow", "wrist")),
    *(f"{side}_{part}" for side in ("right", "left") for part in ("hip", "knee", "ankle")),
    *("pelvis", "spine", "head"),
)
_USUAL = [7, 5, 14, 15, 16, 9, 10, 11, 23, 24, 25, 18, 19, 20, 4, 3, 6]
_AT_50 = ("S1/Seq2", "S3/Seq1", "S3/Seq2", "S5/Seq1", "S5/Seq2")  # The others run at 25 fps.
_MOST_NUMBERS = 10**8


def read(path: Path) -> Iterator[Recording]:
    yield from (_read_training if path.name == "annot.mat" else _read_test)(path.absolute())


def _read_training(path: Path) -> Iterator[Recording]:
    with reading(path.with_name("camera.calibration"), "MPI-INF-3DHP's calibration", 2**20) as calibration:
        lines = [line.split() for line in read_text(calibration).splitlines()]
        size, K, pose = (
            np.array([x[1:] for x in lines if x[:1] == [key]], float) for key in ("size", "intrinsic", "extrinsic")
        )
        K, pose = K.reshape(-1, 4, 4)[:, :3, :3], pose.reshape(-1, 4, 4)
        R = nearest_rotation(np.roll(pose[:, :3, :3], 1, -1))  # The world has y up.
        cameras = Cameras(K, np.zeros((len(K), 5)), R, pose[:, :3, 3] / 1000, size)
    with reading(path, "MPI-INF-3DHP's annotations"):
        try:
            first = loadmat(path, variable_names=["annot3"])["annot3"].ravel()[0]
        except MatReadError as error:
            raise ValueError(error) from None
        joints = (first.reshape(len(first), 28, 3)[:, _USUAL] / 1000 - cameras.t[0]) @ R[0]
        subject, action = path.parts[-3:-1]
        clip = Clip(with_pelvis(joints, NAMES), NAMES, 50 if f"{subject}/{action}" in _AT_50 else 25, subject)
    yield Recording(clip, action, "train", cameras)


def _read_test(path: Path) -> Iterator[Recording]:
    """These are in the camera's axes, with no world; they are turned so that the person is upright on average."""
    with reading(path, "MPI-INF-3DHP's test annotations"), h5py.File(path) as file:
        for key in ("annot3", "valid_frame"):  # HDF5 can point at other files.
            if not isinstance(file.get(key, getlink=True), h5py.HardLink) or file[key].external or file[key].is_virtual:
                raise InputError(f"it lacks {key} of its own")
            if file[key].size > _MOST_NUMBERS:
                raise InputError(f"{key} has {file[key].size:,} numbers, and the limit is {_MOST_NUMBERS:,}")
        valid = file["valid_frame"][()].ravel() == 1
        joints = shaped("annot3", file["annot3"][()].reshape(len(valid), 17, 3), "T", 17, 3, finite=False) / 1000
        up = (joints[valid, 1:2] - joints[valid][:, indices(NAMES, ("left_ankle", "right_ankle"))]).mean((0, 1))
        joints = with_pelvis(joints @ Rotation.align_vectors([0, 0, 1], up)[0].as_matrix().T, NAMES)
        edges = np.flatnonzero(np.diff(valid, prepend=False, append=False)).reshape(-1, 2)
        clips = [Clip(on_floor(joints[a:b], NAMES), NAMES, 25, path.parent.name) for a, b in edges]
    yield from (Recording(clip, path.parent.name, "test") for clip in clips)
