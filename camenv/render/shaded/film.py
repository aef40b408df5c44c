"""What a camera does to a scene: blur, uneven light, a colour cast and grain."""

import numpy as np

from camenv.kernels import kernel
from camenv.keys import below, chance, fork, log_uniform, uniform
from camenv.render.shaded.materials import noise

_GRAIN = np.random.Generator(np.random.PCG64(1)).random(8191, np.float32) - np.float32(0.5)
_BLUR_SIZE = 128  # In an image this wide, the blur reaches one pixel.


@kernel
def develop(key: int, frame: int, canvas: np.ndarray, image: np.ndarray) -> None:
    """From the canvas [S, S, 3], where 1 is white, to uint8. Only the grain changes from frame to frame."""
    size = len(canvas)
    reach = max(1, size // _BLUR_SIZE)
    _blur(canvas.reshape(-1), 3 * reach, uniform(key, 0, 0.03, 0.33) * chance(key, 1) ** 0.5)
    _blur(canvas.reshape(-1), 3 * reach * size, uniform(key, 2, 0.03, 0.33) * chance(key, 1) ** 0.5)
    exposure, haze, grain = 255 * log_uniform(key, 3, 0.65, 1.3), 30 * chance(key, 4) ** 3, 25 * chance(key, 5) ** 2
    cast = uniform(key, 6, 0.88, 1.12), uniform(key, 7, 0.93, 1.07), uniform(key, 8, 0.85, 1.15)
    colourful = 0.0 if chance(key, 9) < 0.06 else uniform(key, 10, 0.7, 1.3)
    uneven, patches, start = 0.7 * chance(key, 11), log_uniform(key, 12, 1.0, 6.0) / size, 64 * chance(key, 13)
    for row in range(size):
        speck = below(fork(key, -1 - frame), row, len(_GRAIN))
        for column in range(size):
            gain = exposure * (1 + uneven * (noise(start + column * patches, start + row * patches) - 0.5))
            grey = (canvas[row, column, 0] + canvas[row, column, 1] + canvas[row, column, 2]) / 3
            offset = haze + gain * grey + grain * _GRAIN[(speck + column) % len(_GRAIN)]
            for channel in range(3):
                value = offset + gain * colourful * (canvas[row, column, channel] * cast[channel] - grey)
                image[row, column, channel] = min(255.0, max(0.0, value))


@kernel
def _blur(values: np.ndarray, step: int, weight: float) -> None:
    before, after, middle = values[: -2 * step].copy(), values[2 * step :].copy(), values[step:-step]
    for i in range(len(middle)):
        middle[i] += np.float32(weight) * (before[i] + after[i] - middle[i] - middle[i])
