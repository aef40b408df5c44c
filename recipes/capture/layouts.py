"""Which joint each of a file's keypoints is: from their names, or from their number and geometry."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from camenv import JOINT_NAMES, LAYOUTS, LIMBS, Detections, GeneratedMotions, InputError
from camenv.body.landmarks import place
from camenv.body.skeleton import BODY, COCO18, Names, distinct, joint_names, plain_name
from camenv.errors import one_of

_FEET = tuple(name for name in LAYOUTS["body25b"] if name.endswith(("toe", "heel")))
FILE_LAYOUTS: dict[str, Names] = LAYOUTS | {
    "coco18": COCO18,
    "wholebody133": (
        *LAYOUTS["coco17"],
        *_FEET,
        *(f"face_{i}" for i in range(68)),
        *(f"{side}_hand_{i}" for side in ("left", "right") for i in range(21)),
    ),
}
FEWEST_LIMBS = 6
# A misfit is 1 less the correlation between the usual distances among a layout's joints and those in the file.
_WORST_FIT, _CLEAR_LEAD = 0.47, 1.5


def name_keypoints(view: Detections, joints: str | Sequence[str] | None) -> Names:
    """`joints` is for files that name nothing, or nothing that camenv knows. Unknown names in a file are kept."""
    count = view.people.shape[1]
    names = None if view.names is None else _translate(view.names)
    if names is not None and len(names) == count and len(set(names) & set(LIMBS)) >= FEWEST_LIMBS:
        return names
    fitting = [layout for layout, listed in FILE_LAYOUTS.items() if len(listed) == count]
    advice = f"pass --joints {' or '.join([*fitting, f'with {count} names between commas'])}"
    if joints is not None:
        if isinstance(joints, str):
            names = FILE_LAYOUTS[one_of("layout", joints.lower(), FILE_LAYOUTS, "list names between commas")]
        else:
            names = joint_names(joints)
        if len(names) != count:
            raise InputError(f"{view.source}: has {count} keypoints, and --joints names {len(names)}; {advice}")
        return names
    if view.names is not None:
        raise InputError(f"{view.source}: its names ({', '.join(view.names[:3])}, ...) are not known joints; {advice}")
    misfits = sorted((_misfit(view.people, layout), layout) for layout in fitting)
    if not misfits or misfits[0][0] > _WORST_FIT or any(x < _CLEAR_LEAD * misfits[0][0] for x, _ in misfits[1:]):
        raise InputError(
            f"{view.source}: does not name its {count} keypoints, and their shape does not settle it; {advice}"
        )
    return FILE_LAYOUTS[misfits[0][1]]


def _translate(given: Sequence[str]) -> Names:
    names = [plain_name(name) for name in given]
    if "left_ankle" not in names:  # Human3.6M calls the ankle a foot.
        feet = {way: f"{side}_ankle" for side in ("left", "right") for way in (f"{side}foot", f"{side[0]}foot")}
        names = [feet.get(name.replace("_", ""), name) for name in names]
    # Detectors disagree on what 'neck' and 'head' mean, so a layout that has the limbs in the same places decides.
    for layout in FILE_LAYOUTS.values():
        if len(layout) == len(names) and all(
            ours == theirs or not (ours in LIMBS or (theirs in JOINT_NAMES and theirs.startswith(("left", "right"))))
            for ours, theirs in zip(layout, names)
        ):
            return distinct([ours if ours in JOINT_NAMES else theirs for ours, theirs in zip(layout, names)])
    return distinct(names)


@cache
def _usual_distances(layout: str) -> np.ndarray:
    poses = np.concatenate([clip.joints[::30] for clip in GeneratedMotions()[:32]])
    joints = place(poses, BODY, [name for name in FILE_LAYOUTS[layout] if name in JOINT_NAMES])
    return np.linalg.norm(joints[:, :, None] - joints[:, None], axis=-1).mean(0)


def _misfit(people: np.ndarray, layout: str) -> float:
    usual = _usual_distances(layout)
    people = people[:: len(people) // 500 + 1, : len(usual)].astype(float)
    weights = people[:, :, None, 2] * people[:, None, :, 2]
    distances = np.linalg.norm(people[:, :, None, :2] - people[:, None, :, :2], axis=-1)
    known = (weights.sum(0) > 0) & (usual > 0)
    if known.sum() < FEWEST_LIMBS**2:
        return np.inf
    # Each sighting is scaled to the usual body by the joints that it has. Close pairs are mostly noise.
    sizes = (weights * distances).sum((1, 2)) / (weights * usual).sum((1, 2)).clip(1e-9)
    found = (weights * distances).sum(0)[known] / (weights * sizes[:, None, None]).sum(0)[known].clip(1e-9)
    return 1 - float(np.corrcoef(np.log(found + 0.1), np.log(usual[known] + 0.1))[0, 1]) if np.ptp(found) else np.inf
