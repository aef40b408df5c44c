"""What stands behind a person: overlapping patches, poles and blobs of every size, some of them like limbs."""

import math

import numpy as np

from camenv.geometry.vectors import between, point, put, scale
from camenv.kernels import kernel
from camenv.keys import below, chance, fork, log_uniform, normal, uniform
from camenv.render.shaded.materials import PLAIN, Material, any_colour, colour_at, material_of, skin_colour


@kernel
def draw_backdrop(key: int, canvas: np.ndarray) -> None:
    """Fill the canvas [S, S, 3] with a wall and a floor, and then with ever smaller things."""
    size, busy = len(canvas), chance(key, 0) ** 0.5
    wall = material_of(fork(key, 1), any_colour(fork(key, 2)), 0.15, 0.7, 12.0)
    floor = material_of(fork(key, 3), any_colour(fork(key, 4)), 0.3, 0.7, 20.0)
    horizon, slope = uniform(key, 5, 0.0, 0.9), 0.3 * normal(key, 6)
    for row in range(size):
        for column in range(size):
            x, y = column / size, row / size
            put(canvas[row], column, colour_at(floor if y > horizon + slope * (x - 0.5) else wall, x, y))
    draw_shapes(fork(key, 7), int(7 * busy), 0.1, 0.35, canvas)
    draw_shapes(fork(key, 8), int(70 * busy * chance(key, 9)), 0.008, 0.1, canvas)


@kernel
def draw_shapes(key: int, count: int, smallest: float, largest: float, canvas: np.ndarray) -> None:
    """Sizes are radii, in image widths. Most shapes stand at one of two angles, as a room's edges do."""
    size, lean = len(canvas), 0.25 * normal(key, -1)
    for number in range(count):
        own = fork(key, number)
        radius, stretch = size * log_uniform(own, 0, smallest, largest), 1 + 5 * chance(own, 1) ** 2
        angle = lean + math.pi / 2 * below(own, 2, 2) + normal(own, 3) * (1.0 if chance(own, 4) < 0.4 else 0.06)
        colour = skin_colour(fork(own, 5)) if chance(own, 6) < 0.12 else any_colour(fork(own, 5))
        material = material_of(fork(own, 7), colour, 0.3, 5.0, 40.0)
        material = Material(colour, colour, PLAIN, 0.0, 0.0) if chance(own, 8) < 0.4 else material
        centre, rounded = (size * chance(own, 9), size * chance(own, 10)), chance(own, 11) < 0.35
        _draw_shape(centre, radius * stretch, radius / stretch, angle, rounded, material, canvas)


@kernel
def _draw_shape(
    centre: tuple[float, float],
    long: float,
    short: float,
    angle: float,
    rounded: bool,
    material: Material,
    canvas: np.ndarray,
) -> None:
    """A flat rectangle, or a rod with round ends and darker edges."""
    size, cos, sin = len(canvas), math.cos(angle) + 1e-9, math.sin(angle) + 1e-9
    reach = abs(sin) * long + abs(cos) * short + 1
    for row in range(max(0, int(centre[1] - reach)), min(size, int(centre[1] + reach) + 1)):
        y = row - centre[1]
        along, across = (long + 0.5) / abs(cos), (short + 0.5) / abs(sin)
        first = max(-y * sin / cos - along, y * cos / sin - across, -2.0 * size)
        last = min(-y * sin / cos + along, y * cos / sin + across, 2.0 * size)
        for column in range(max(0, int(centre[0] + first)), min(size, int(centre[0] + last) + 1)):
            x = column - centre[0]
            u, v = x * cos + y * sin, y * cos - x * sin
            inside, shade = min(long - abs(u), short - abs(v)), 1.0
            if rounded:
                inside = short - math.sqrt(max(abs(u) - long + short, 0.0) ** 2 + v * v)
                shade = 1 - 0.4 * (1 - inside / (short + 0.5)) ** 2
            if inside > -0.5:
                colour = scale(colour_at(material, u / size, v / size), shade)
                put(canvas[row], column, between(point(canvas[row], column), colour, min(inside + 0.5, 1.0)))
