"""Random numbers without state: each is a hash of a key and an index, so order and threads do not matter."""

import math

import numpy as np

from camenv.kernels import inline, kernel


def seed_to_key(seed: int) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64).view(np.int64)[0])


@inline
def fork(key: int, index: int) -> int:
    """The `index`th child of a key: 64 independent bits, by the SplitMix64 mixer."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def forks(key: int, stream: int, indices: np.ndarray) -> np.ndarray:
    """One key for each index of a stream."""
    keys = np.empty(len(indices), np.int64)
    for i in range(len(indices)):
        keys[i] = fork(fork(key, stream), indices[i])
    return keys


@inline
def chance(key: int, index: int) -> float:
    """Uniform in (0, 1)."""
    return ((fork(key, index) & (2**52 - 1)) + 0.5) / 2**52


@inline
def uniform(key: int, index: int, low: float, high: float) -> float:
    return low + (high - low) * chance(key, index)


@inline
def log_uniform(key: int, index: int, low: float, high: float) -> float:
    return low * math.exp(math.log(high / low) * chance(key, index))


@inline
def below(key: int, index: int, count: int) -> int:
    """A whole number in [0, count)."""
    return (fork(key, index) & (2**62 - 1)) % count


@kernel
def normal(key: int, index: int) -> float:
    key = fork(key, index)
    return math.sqrt(-2 * math.log(chance(key, 0))) * math.cos(math.tau * chance(key, 1))


@kernel
def shuffle(key: int, values: np.ndarray) -> None:
    for i in range(1, len(values)):
        other = below(key, i, i + 1)
        values[i], values[other] = values[other], values[i]
