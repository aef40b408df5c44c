"""The base class of every zoo model: saving, strict loading and publishing."""

import os
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from camenv import InputError
from camenv.io.atomic import atomic_write
from zoo.card import Card, write_card
from zoo.hub import CARD, CONFIG, WEIGHTS, upload
from zoo.record import FORMAT_VERSION, Checkpoint, Config, Record, describe_errors


class Model(nn.Module):
    """A family of networks. A subclass is built from its config alone, and says what its card should."""

    family: ClassVar[str]
    config_type: ClassVar[type[Config]]
    card: ClassVar[Card]

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.record: Record | None = None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def train(self, mode: bool = True) -> Self:
        """Frozen layers keep their statistics too."""
        super().train(mode)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        return self

    def pose_heads(self) -> list[nn.Module]:
        """The last layers, which alone need tuning for joints that are defined another way."""
        raise NotImplementedError

    def files(self, name: str) -> dict[str, bytes]:
        """The files of a checkpoint, whose card tells readers to load it as `name`."""
        config = self.config.model_dump(mode="json")
        checkpoint = Checkpoint(format_version=FORMAT_VERSION, family=self.family, config=config, record=self.record)
        return {
            WEIGHTS: save({key: _compact(tensor) for key, tensor in self.state_dict().items()}),
            CONFIG: (checkpoint.model_dump_json(indent=2) + "\n").encode(),
            CARD: write_card(name, self.family, self.card, self.record).encode(),
        }

    def save_pretrained(self, folder: str | os.PathLike, name: str | None = None) -> None:
        """Write `model.safetensors`, `config.json` and the card, `README.md`."""
        folder = Path(folder).expanduser()
        if (folder / CARD).exists() and not (folder / CONFIG).exists():
            raise InputError(f"{folder} has a {CARD} that is not a model's; save the model in a folder of its own")
        for file_name, content in self.files(name or folder.resolve().name).items():
            with atomic_write(folder / file_name) as file:
                file.write(content)

    def push_to_hub(self, repo_id: str, *, public: bool = False, token: str | None = None) -> str:
        """Upload the checkpoint to `owner/name` in one commit, privately by default, and return the commit's URL."""
        return upload(repo_id, self.files(repo_id), public, token)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, weights: Path) -> Self:
        try:
            config = cls.config_type(**checkpoint.config)
            tensors = load_file(weights)
        except ValidationError as error:
            raise InputError(f"{CONFIG} does not describe a {cls.family}: {describe_errors(error)}") from None
        except (SafetensorError, OSError) as error:
            raise InputError(f"{WEIGHTS} is cut short or damaged ({error}); copy or download it again") from None
        with (
            torch.device("meta"),
            _Unfilled(),
        ):  # Nothing is allocated on the word of a config, and no random number is used.
            model = cls(config)
        expected = model.state_dict()
        check_tensors(tensors, expected)
        model.load_state_dict(
            {key: tensors[key].to(like.dtype, copy=True) for key, like in expected.items()}, assign=True
        )
        model.record = checkpoint.record
        return model.eval()


class _Unfilled(TorchFunctionMode):
    """Skips drawing initial weights, which on the meta device imports torch's compiler and takes two seconds."""

    def __torch_function__(self, function: Any, types: Any, arguments: tuple = (), options: dict | None = None) -> Any:
        if getattr(function, "__name__", "") == "normal_":
            return arguments[0] if arguments else (options or {})["tensor"]
        return function(*arguments, **options or {})


def _compact(tensor: Tensor) -> Tensor:
    """Half the size, where that loses nothing."""
    tensor = tensor.detach().cpu().contiguous()
    return tensor.half() if tensor.dtype == torch.float32 and torch.equal(tensor.half().float(), tensor) else tensor


def check_tensors(found: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    faults = {
        "lacks": [key for key in expected if key not in found],
        "has the unexpected": [key for key in found if key not in expected],
        "has the wrong shape for": [
            f"{key} ({list(found[key].shape)}, not {list(like.shape)})"
            for key, like in expected.items()
            if key in found and found[key].shape != like.shape
        ],
        "has NaN or infinity in": [key for key, tensor in found.items() if not tensor.float().isfinite().all()],
    }
    for fault, keys in faults.items():
        if keys:
            more = f" and {len(keys) - 3} more" if len(keys) > 3 else ""
            raise InputError(f"{WEIGHTS} {fault} {', '.join(keys[:3])}{more}; it must be the one saved with {CONFIG}")
