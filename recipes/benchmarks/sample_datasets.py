"""Small files in the layouts of the licensed data sets. Each takes h36m17 joints [T, 17, 3] with z up."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import savemat

import camenv
from camenv import LAYOUTS
from camenv.body.landmarks import place
from camenv.body.skeleton import indices
from recipes.capture.layouts import FILE_LAYOUTS

H36M = LAYOUTS["h36m17"]
FOUR = camenv.h36m_cameras().moved_to(camenv.h36m_cameras().centres * [1.1, 0.95, 1.2])
EIGHT = camenv.dome_cameras()[5 * 64 : 6 * 64 : 8]
TO_Y_UP = [1, 2, 0]


def detect(cameras: camenv.Cameras, joints: np.ndarray, names: Sequence[str] = H36M) -> np.ndarray:
    pixels = cameras.project(place(joints, H36M, names))
    return (pixels + np.random.default_rng(0).normal(0, 2, pixels.shape)).astype(np.float32)


def h36m(folder: Path, joints: np.ndarray) -> None:
    full = np.zeros((len(joints), 32, 3), np.float32)
    full[:, [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]] = joints
    seen = list(detect(FOUR, np.r_[joints, joints[-2:]]).swapaxes(0, 1))
    for file, key, take in (("3d_h36m", "positions_3d", full), ("2d_h36m_cpn_ft_h36m_dbb", "positions_2d", seen)):
        takes = {subject: dict.fromkeys(("Walking", "Walking 1", "Photo"), take) for subject in ("S1", "S5", "S9")}
        members: dict[str, Any] = {key: takes, "metadata": {"num_joints": 17}}
        np.savez_compressed(folder / f"data_{file}.npz", **members)


def totalcapture(folder: Path, joints: np.ndarray) -> None:
    bones = {
        "Hips": "pelvis",
        **dict.fromkeys(("Spine", "Spine1", "Spine2", "Spine3"), "spine"),
        "Neck": "neck",
        "Head": "head",
    }
    for parts in (
        {"Shoulder": "", "Arm": "shoulder", "ForeArm": "elbow", "Hand": "wrist"},
        {"UpLeg": "hip", "Leg": "knee", "Foot": "ankle"},
    ):
        bones |= {
            side + bone: f"{side.lower()}_{x}" if x else "neck"
            for side in ("Right", "Left")
            for bone, x in parts.items()
        }
    inches = joints[:, indices(H36M, bones.values())][..., TO_Y_UP] / 0.0254
    lines = [bones, *([" ".join(map(str, point)) for point in frame] for frame in inches)]
    for take in ("S1/rom1", "S2/acting1", "S1/walking2", "S4/acting3", "S4/rom3"):
        (folder / take).mkdir(parents=True)
        (folder / take / "gt_skel_gbl_pos.txt").write_text("".join("\t".join(line) + "\t\n" for line in lines))
        np.savez(folder / take / "detections", keypoints=detect(EIGHT, joints[:-1]), names="h36m17")
    rows = [
        [0, 999, 0, 999, *K[[0, 1, 0, 1], [0, 1, 2, 2]], 1e-5, *R[:, TO_Y_UP].ravel(), *t]
        for K, R, t in zip(EIGHT.K, EIGHT.R, EIGHT.t)
    ]
    np.savetxt(folder / "calibration.cal", rows, header="8 1", comments="")


def mpi_inf(folder: Path, joints: np.ndarray) -> None:
    order = [10, 8, 14, 15, 16, 11, 12, 13, 1, 2, 3, 4, 5, 6, 0, 7, 9]
    in_camera = 1000 * (joints[:, order] @ FOUR.R[0].T + FOUR.t[0])
    full, lines = np.zeros((len(joints), 28, 3)), ["Skeletool Camera Calibration File V1.0"]
    full[:, [7, 5, 14, 15, 16, 9, 10, 11, 23, 24, 25, 18, 19, 20, 4, 3, 6]] = in_camera
    for v in range(4):
        K, pose = np.eye(4), np.eye(4)
        K[:3, :3], pose[:3] = FOUR.K[v], np.c_[FOUR.R[v][:, TO_Y_UP], 1000 * FOUR.t[v]]
        lines += [
            f"name {v}",
            "  size 1000 1000",
            *(f"  {key} " + " ".join(map(str, x.ravel())) for key, x in (("intrinsic", K), ("extrinsic", pose))),
        ]
    cells = np.empty((1, 1), object)
    cells[0, 0] = full.reshape(-1, 84)
    for take in ("S1/Seq1", "S1/Seq2", "TS1"):
        (folder / take).mkdir(parents=True)
    for take in ("S1/Seq1", "S1/Seq2"):
        savemat(folder / take / "annot.mat", {"annot3": cells})
        (folder / take / "camera.calibration").write_text("\n".join(lines))
    with h5py.File(folder / "TS1/annot_data.mat", "w", userblock_size=512) as file:
        file["annot3"], file["valid_frame"] = in_camera[:, None], (np.arange(len(joints)) != 10)[:, None] * 1.0


def pw3d(folder: Path, joints: np.ndarray) -> None:
    smpl, poses = np.zeros((len(joints), 24, 3)), np.tile(np.eye(4), (len(joints), 1, 1))
    smpl[:, [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 16, 18, 20, 17, 19, 21]] = np.delete(joints, 10, 1)[..., TO_Y_UP]
    smpl[:, 10:12], moving = smpl[:, 7:9], [camenv.dome_cameras()[64 + t // 20] for t in range(len(joints))]
    poses[:, :3] = [np.c_[camera.R[0][:, TO_Y_UP], camera.t[0]] for camera in moving]
    seen = np.array([detect(camera, pose[None], FILE_LAYOUTS["coco18"])[0, 0] for camera, pose in zip(moving, joints)])
    actors = {
        "jointPositions": smpl.reshape(-1, 72),
        "campose_valid": np.ones(len(joints)),
        "poses2d": np.dstack([seen, seen[..., 0] > 0]).mT,
    }
    data = {key: [x, x] for key, x in actors.items()} | {
        "cam_intrinsics": moving[0].K[0],
        "cam_poses": poses,
        "sequence": "walk",
    }
    for split, protocol in (("train", 2), ("test", 5)):
        (folder / "sequenceFiles" / split).mkdir(parents=True)
        (folder / "sequenceFiles" / split / "walk_00.pkl").write_bytes(pickle.dumps(data, protocol))
