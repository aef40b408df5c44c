"""The motion that a recipe trains on, and the part held out from it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from camenv import GeneratedMotions, Motions, Recording, load_dataset, load_motions
from camenv.io.datasets import find_dataset

CMU_CREDIT = (
    "The data used in this project was obtained from mocap.cs.cmu.edu. "
    "The database was created with funding from NSF EIA-0196217."
)
HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class TrainingData:
    train: Motions | GeneratedMotions  # Mirrored, and with varied bodies.
    held_out: Motions | GeneratedMotions  # With varied bodies.
    name: str  # Never a path: it is published in the card.
    held_out_name: str
    description: str
    fingerprint: str
    credit: str
    recorded: tuple[Recording, ...] = ()  # The training takes that have real detections.


def load_training_data(motions: str | os.PathLike, credit: str = "") -> TrainingData:
    if motions == "builtin":
        description = "camenv's built-in motion generator, which learned from the CMU motion capture database"
        pools = GeneratedMotions(), GeneratedMotions(seed=1)
        return TrainingData(*pools, "builtin", "other generated clips", description, "builtin", credit or CMU_CREDIT)
    # Of a data set, only the training split is read.
    takes = load_dataset(motions, "train") if find_dataset(Path(motions).expanduser()) else []
    clips, name = Motions(take.clip for take in takes) if takes else load_motions(motions), Path(motions).resolve().name
    train, held_out = split(clips)
    digest = hashlib.sha256()
    for clip in clips:
        digest.update(repr((clip.names, clip.fps, clip.subject)).encode() + clip.joints.tobytes())
    minutes = sum(len(clip.joints) / clip.fps for clip in train) / 60
    return TrainingData(
        Motions(train, mirror=True, vary=True),
        Motions(held_out or train, vary=True),
        name,
        f"held out of {name}" if held_out else f"{name}, the training clip itself",
        f"{name}: {len(train):,} clips, {minutes:.1f} minutes; {len(held_out):,} more were held out",
        digest.hexdigest()[:16],
        credit,
        tuple(take for take in takes if take.detections is not None and take.clip in train),
    )


def split(clips: Motions) -> tuple[list, list]:
    """Hold out about a twentieth of the subjects; or of the clips, where they do not name two subjects."""
    owners = [clip.subject for clip in clips]
    if len(set(owners)) < 2 or "" in owners:
        owners = [str(i) for i in range(len(clips))]
    everyone = np.random.default_rng(0).permutation(sorted(set(owners)))
    out = set(everyone[: min(len(everyone) - 1, max(1, round(HELD_OUT_SHARE * len(everyone))))])
    return tuple([clip for clip, owner in zip(clips, owners) if (owner in out) == side] for side in (False, True))  # type: ignore[return-value]
