"""Writers of the files that detectors leave. `frames` lists each frame's people, each [J, 3]."""

import json

import numpy as np


def openpose(path, frames, names):
    path.mkdir()
    for t, people in enumerate(frames):
        listed = [{"person_id": [-1], "pose_keypoints_2d": person.ravel().tolist()} for person in people]
        (path / f"take2_{t:012}_keypoints.json").write_text(json.dumps({"version": 1.3, "people": listed}))
    return path


def deeplabcut(path, frames, names):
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


def _instances(people):
    return [{"keypoints": x[:, :2].tolist(), "keypoint_scores": x[:, 2].tolist(), "bbox": [[0] * 4]} for x in people]


def mmpose_inferencer(path, frames, names):
    return _write(
        path, ".json", json.dumps([{"frame_id": t, "instances": _instances(x)} for t, x in enumerate(frames)])
    )


def mmpose_demo(path, frames, names):
    listed = [{"frame_id": t, "instances": _instances(x)} for t, x in enumerate(frames, 1)]
    meta = {"keypoint_id2name": dict(enumerate(names))}
    return _write(path, ".json", json.dumps({"meta_info": meta, "instance_info": listed}))


def coco(path, frames, names):
    found = [
        {"image_id": f"{t}.jpg", "category_id": 1, "keypoints": person.ravel().tolist(), "score": 1}
        for t, people in enumerate(frames)
        for person in people
    ]
    return _write(path, ".json", json.dumps(found))


def npy(path, frames, names):
    np.save(path, [people[0] for people in frames])
    return path.with_suffix(".npy")


def npz(path, frames, names):
    first = np.array([people[0] for people in frames])
    np.savez(path, keypoints=first[..., :2], confidence=first[..., 2], names=names)
    return path.with_suffix(".npz")


def _write(path, suffix, text):
    path.with_suffix(suffix).write_text(text)
    return path.with_suffix(suffix)


CROWDS = (openpose, deeplabcut, mmpose_inferencer, mmpose_demo, coco)
WRITERS = (*CROWDS, npy, npz)
