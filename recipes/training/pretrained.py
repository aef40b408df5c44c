"""Starting a backbone from published weights."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from camenv import InputError
from zoo import hub
from zoo.model import check_tensors


def load_pretrained(backbone: Any, source: str) -> None:
    """`source` is a safetensors file or a Hub id, with the weights under the names that timm gives them."""
    path = Path(source).expanduser()
    try:
        published = load_file(path if path.is_file() else hub.download(source, None, None) / hub.WEIGHTS)
        names = {name: backbone.published_name(name) for name in backbone.state_dict()}
        tensors = {name: published[theirs] for name, theirs in names.items() if theirs in published}
        check_tensors(tensors, backbone.state_dict())
    except (InputError, SafetensorError) as error:
        raise InputError(
            f"the pretrained backbone {source} cannot be used: {error}. To train without one, --set pretrained="
        ) from None
    backbone.load_state_dict(tensors)
