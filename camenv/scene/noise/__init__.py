"""What a 2D detector reports in place of the true pixels."""

import os
from collections.abc import Callable

from camenv.errors import InputError, one_of
from camenv.io.npz import read_npz
from camenv.scene.noise.base import FORMAT_VERSION, Noise, NoNoise
from camenv.scene.noise.dapsa import DapsaNoise
from camenv.scene.noise.detector import DetectorNoise
from camenv.scene.noise.mvcpsa import MvcpsaNoise, SimulatedMvcpsaNoise

NOISES: dict[str, Callable[[], Noise]] = {
    "detector": DetectorNoise,
    "dapsa": DapsaNoise.typical,
    "mvcpsa": SimulatedMvcpsaNoise,
}


def find_noise(noise: str | Noise | None) -> Noise:
    if noise is None or isinstance(noise, Noise):
        return noise or NoNoise()
    return NOISES[one_of("noise", noise, NOISES, "give None or a fitted noise model")]()


def load_noise(path: str | os.PathLike) -> DapsaNoise | MvcpsaNoise:
    """Read a fitted noise model that its `save` method wrote."""
    kinds = {kind.kind: kind for kind in (DapsaNoise, MvcpsaNoise)}
    with read_npz(path, FORMAT_VERSION, ("kind",)) as arrays:
        kind = kinds[one_of("kind of noise", str(arrays["kind"]), kinds)]
    with read_npz(path, FORMAT_VERSION, kind.__match_args__) as arrays:
        if arrays["names"].ndim != 1:
            raise InputError(f"names must be a list, not of shape {list(arrays['names'].shape)}")
        return kind(**arrays)  # type: ignore[arg-type]
