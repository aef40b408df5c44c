"""Files as other programs write them, for the benchmarks and tests of their readers."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

Frames = Sequence[Sequence[np.ndarray]]  # Each frame's people, each [J, 3].
_ASF = """:units\n length 0.45\n angle deg\n:root\n order TX TY TZ RX RY RZ\n axis XYZ\n:bonedata\n{}:hierarchy\nbegin
root lhipjoint rhipjoint thorax\nthorax lclavicle rclavicle\n{}end\n"""


def openpose(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    path.mkdir()
    for t, people in enumerate(frames):
        listed = [{"person_id": [-1], "pose_keypoints_2d": person.ravel().tolist()} for person in people]
        (path / f"take2_{t:012}_keypoints.json").write_text(json.dumps({"version": 1.3, "people": listed}))
    return path


def deeplabcut(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    crowd = max(map(len, frames))
    columns = [(f"person{p}", name, axis) for p in range(crowd) for name in names for axis in ("x", "y", "likelihood")]
    rows = [["scorer"] + ["net"] * len(columns)]
    rows += [[title, *cells] for title, cells in zip(("individuals", "bodyparts", "coords"), zip(*columns))][
        crowd == 1 :
    ]
    for t, people in enumerate(frames):
        cells = [repr(float(x)) if joint[2] else "" for person in people for joint in person for x in joint]
        rows.append([str(t), *cells, *[""] * (len(columns) - len(cells))])
    return _write(path, ".csv", "".join(",".join(row) + "\n" for row in rows))


def _instances(people: Sequence[np.ndarray]) -> list[dict]:
    return [{"keypoints": x[:, :2].tolist(), "keypoint_scores": x[:, 2].tolist(), "bbox": [[0] * 4]} for x in people]


def mmpose_inferencer(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    return _write(
        path, ".json", json.dumps([{"frame_id": t, "instances": _instances(x)} for t, x in enumerate(frames)])
    )


def mmpose_demo(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    listed = [{"frame_id": t, "instances": _instances(x)} for t, x in enumerate(frames, 1)]
    meta = {"keypoint_id2name": dict(enumerate(names))}
    return _write(path, ".json", json.dumps({"meta_info": meta, "instance_info": listed}))


def coco(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    found = [
        {"image_id": f"{t}.jpg", "category_id": 1, "keypoints": person.ravel().tolist(), "score": 1}
        for t, people in enumerate(frames)
        for person in people
    ]
    return _write(path, ".json", json.dumps(found))


def npy(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    np.save(path, [people[0] for people in frames])
    return path.with_suffix(".npy")


def npz(path: Path, frames: Frames, names: Sequence[str]) -> Path:
    first = np.array([people[0] for people in frames])
    np.savez(path, keypoints=first[..., :2], confidence=first[..., 2], names=names)
    return path.with_suffix(".npz")


def acclaim(folder: Path, frames: int = 2) -> Path:
    """A T-pose, whose left knee turns by a right angle in each frame."""
    bones, links = {"thorax": ("0 1 0", 9)}, ""
    for side, x in (("l", 1), ("r", -1)):
        leg, arm = (
            [side + name for name in chain.split()]
            for chain in ("hipjoint femur tibia foot", "clavicle humerus radius")
        )
        bones |= dict(zip(leg, [(f"{x} 0 0", 2), ("0 -1 0", 7), ("0 -1 0", 7), ("0 0 1", 2)]))
        bones |= dict.fromkeys(arm, (f"{x} 0 0", 4))
        links += "".join(f"{a} {b}\n" for chain in (leg, arm) for a, b in zip(chain, chain[1:]))
    own = {"ltibia": "axis 0 90 0 XYZ\ndof rz"}  # Its z is the world's x.
    listed = "".join(
        f"begin\nname {name}\ndirection {to}\nlength {length}\n{own.get(name, 'axis 0 0 0 XYZ')}\nend\n"
        for name, (to, length) in bones.items()
    )
    (folder / "60.asf").write_text(_ASF.format(listed, links))
    (folder / "60_01.amc").write_text(
        ":DEGREES\n" + "".join(f"{t + 1}\nroot 0 15.4 0 0 0 0\nltibia {90 * t}\n" for t in range(frames))
    )
    return folder / "60_01.amc"


def _write(path: Path, suffix: str, text: str) -> Path:
    path.with_suffix(suffix).write_text(text)
    return path.with_suffix(suffix)


CROWDS = (openpose, deeplabcut, mmpose_inferencer, mmpose_demo, coco)
WRITERS = (*CROWDS, npy, npz)
