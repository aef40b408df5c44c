"""A person's skin, hair and clothes, and which of them covers each spot of the body."""

from typing import NamedTuple

from camenv.geometry.vectors import Vector, between, scale
from camenv.kernels import inline, kernel
from camenv.keys import chance, fork, uniform
from camenv.render.shaded.materials import MOTTLED, Material, any_colour, colour_at, material_of, skin_colour

TRUNK, UPPER_ARM, FOREARM, THIGH, SHIN, FOOT, HEAD, SKIN, HAIR = range(9)  # What kind of place a spot is in.


class Outfit(NamedTuple):
    skin: Material
    top: Material
    under: Material  # What shows between an open jacket's edges, or a print on the chest.
    bottoms: Material
    shoes: Material
    hair: Material
    sleeves: float  # These two are lengths: 1 reaches the elbow or knee, and 2 the wrist or ankle.
    legs: float
    socks: float  # Where they start, on that scale.
    waist: float  # On the torso: −1 is at the hips and 1 at the shoulders.
    opening: float  # The half width of `under`, in metres.
    hairline: float


@kernel
def _cloth(key: int, patterned: float) -> Material:
    dark = scale(any_colour(key), 0.25)
    return material_of(key, dark if chance(key, 20) < 0.25 else any_colour(key), patterned, 4.0, 22.0)


@kernel
def _length(key: int, shortest: float, long_share: float) -> float:
    return uniform(key, 1, 1.8, 2.0) if chance(key, 0) < long_share else uniform(key, 1, shortest, 1.4)


@kernel
def dress(key: int) -> Outfit:
    tone = skin_colour(fork(key, 0))
    skin, bare = Material(tone, scale(tone, 0.85), MOTTLED, 6.0, 0.0), chance(key, 1) < 0.15
    top = skin if bare else _cloth(fork(key, 2), 0.35)
    bottoms = top if chance(key, 3) < 0.1 and not bare else _cloth(fork(key, 4), 0.12)
    shoes = skin if chance(key, 5) < 0.2 else _cloth(fork(key, 6), 0.2)
    hair = scale((1.0, 0.75, 0.5), 0.05 + 0.75 * chance(key, 7) ** 3) if chance(key, 8) < 0.75 else any_colour(key)
    return Outfit(
        skin,
        top,
        _cloth(fork(key, 9), 0.6),
        bottoms,
        shoes,
        material_of(fork(key, 10), hair, 0.0, 10.0, 25.0),
        _length(fork(key, 11), -0.3, 0.45),
        _length(fork(key, 12), 0.3, 0.55),
        uniform(key, 13, 1.7, 2.2),
        uniform(key, 14, -1.1, -0.45),
        uniform(key, 15, 0.01, 0.09) * (chance(key, 16) < 0.4 and not bare),
        uniform(key, 17, -0.02, 0.025),
    )


@inline
def colour_of(outfit: Outfit, place: int, at: Vector, along: float) -> Vector:
    """`at` is in the part's own axes, in metres; `along` runs from −1 to 1 between its ends."""
    if place == HEAD:
        return _head_colour(outfit, at)
    material, reach = outfit.skin, (along + 1) / 2 + (place in (FOREARM, SHIN))
    if place == TRUNK:
        front = at[0] > 0
        if along < outfit.waist:
            material = outfit.bottoms
        elif along < 1.15 - front * (0.35 - 5 * abs(at[1])) or abs(at[1]) > 0.07:  # The neckline dips in front.
            material = outfit.under if front and abs(at[1]) < outfit.opening else outfit.top
    elif place in (UPPER_ARM, FOREARM) and reach < outfit.sleeves:
        material = outfit.top
    elif place in (THIGH, SHIN) and reach < outfit.legs:
        material = outfit.bottoms
    elif place == FOOT or (place == SHIN and reach > outfit.socks):
        material = outfit.shoes
    elif place == HAIR:
        material = outfit.hair
    return colour_at(material, at[1] + 0.6 * at[0], at[2])


@inline
def _head_colour(outfit: Outfit, at: Vector) -> Vector:
    forward, side, up = at[0], abs(at[1]), at[2]
    if up - outfit.hairline > 0.015 + 0.7 * forward:
        return colour_at(outfit.hair, at[1], up)
    eye, mouth = abs(side - 0.032) < 0.017 and abs(up - 0.037) < 0.012, side < 0.025 and abs(up + 0.035) < 0.008
    return between(outfit.skin.first, (0.12, 0.04, 0.04), 0.55 * (forward > 0.03 and (eye or mouth)))
