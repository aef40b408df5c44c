"""Trained models. `from_pretrained` loads one by its bundled name, from a folder, or from the Hugging Face Hub."""

import os
from pathlib import Path
from typing import Any

import torch

from camenv.errors import InputError, one_of
from zoo import hub
from zoo.abstract_pose.model import AbstractPose, PoseResult
from zoo.lifting.lifter import Lifter, LiftResult
from zoo.model import Model
from zoo.poseirm.model import PoseIRM
from zoo.record import read_checkpoint
from zoo.riglift.model import RigLift
from zoo.riglift.result import RigLiftResult
from zoo.to_abstract.from_image import ImageToAbstract
from zoo.to_abstract.from_keypoints import KeypointsToAbstract
from zoo.to_abstract.result import AbstractResult

__all__ = [
    "AbstractPose",
    "AbstractResult",
    "ImageToAbstract",
    "KeypointsToAbstract",
    "LiftResult",
    "Lifter",
    "Model",
    "PoseIRM",
    "PoseResult",
    "RigLift",
    "RigLiftResult",
    "from_pretrained",
    "list_models",
]

FAMILIES: dict[str, type[Model]] = {
    family.family: family for family in (PoseIRM, RigLift, AbstractPose, ImageToAbstract, KeypointsToAbstract)
}
BUNDLED = Path(__file__).parent / "weights"


def list_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(config.parent.name for config in BUNDLED.glob(f"*/{hub.CONFIG}"))


def from_pretrained(
    name: str | os.PathLike,
    *,
    revision: str | None = None,
    token: str | None = None,
    device: str | torch.device = "cpu",
) -> Any:
    """Load a bundled model, a folder, or `owner/name` from the Hub; in that order, so write `./name` for a folder.

    `revision` is a Hub branch, tag or commit. Only safetensors are read, and they must match the config exactly.
    """
    folder = _find(name, revision, token)
    try:
        for file in (hub.CONFIG, hub.WEIGHTS):
            if not (folder / file).is_file():
                raise InputError(f"{file} is missing; a checkpoint is a folder with {hub.CONFIG} and {hub.WEIGHTS}")
        checkpoint = read_checkpoint(folder / hub.CONFIG)
        family = FAMILIES[one_of("model family", checkpoint.family, FAMILIES, "upgrade camenv")]
        return family.from_checkpoint(checkpoint, folder / hub.WEIGHTS).to(device)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def load_as(name: str | os.PathLike, *kinds: type[Model]) -> Any:
    """`from_pretrained`, for a job that only some kinds of model can do."""
    if not isinstance(model := from_pretrained(name), kinds):
        wanted = " or ".join(family for family, kind in FAMILIES.items() if issubclass(kind, kinds))
        raise InputError(f"{name} is a {model.family} model, and this needs {wanted}")
    return model


def _find(name: str | os.PathLike, revision: str | None, token: str | None) -> Path:
    folder = BUNDLED / name if name in list_models() else Path(name).expanduser()
    if folder.exists() and revision is None:
        return folder
    try:
        hub.check_repo_id(name if isinstance(name, str) else "")
    except InputError:
        if folder.exists():
            raise InputError(f"revision is for Hub ids, and {str(name)!r} is on this machine") from None
        one_of("model", str(name), list_models(), "give a folder or a Hub id (OWNER/NAME)")
    return hub.download(str(name), revision, token)
