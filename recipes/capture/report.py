"""`report.html`: one file with a 3D player, the cameras, each view's error over time, and advice."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from camenv import Cameras, Clip
from camenv.body.skeleton import PARENT, Names, indices
from camenv.io.atomic import atomic_write
from recipes.capture.advice import ViewReport

_MOST_FRAMES, _MOST_POINTS = 20_000, 600  # In the player, and in each chart. Longer clips are thinned.
_FEET = [(f"{side}_{a}", f"{side}_{b}") for side in ("left", "right") for a, b in (
    ("ankle", "heel"), ("heel", "big_toe"), ("ankle", "big_toe"), ("big_toe", "small_toe"), ("heel", "foot_index"),
    ("ankle", "foot_index"),
)]  # fmt: skip
_UNSURE = 0.08  # Metres.


def bones_of(names: Names) -> list[tuple[str, str]]:
    return [bone for bone in (*PARENT.items(), *_FEET) if set(bone) <= set(names)]


def write_report(
    path: Path, clip: Clip, cameras: Cameras, views: list[ViewReport], notes: list[str], uncertainty: np.ndarray | None
) -> None:
    bones = bones_of(clip.names)
    shown, stride = list(dict.fromkeys(name for bone in bones for name in bone)), -(-len(clip.joints) // _MOST_FRAMES)
    joints = clip.joints[::stride, indices(clip.names, shown)]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * cameras.image_size[:, None]
    rays = np.dstack([corners, np.ones((len(cameras), 4))]) @ np.linalg.inv(cameras.K).mT @ cameras.R
    scene = {
        "fps": clip.fps / stride,
        "count": len(shown),
        "joints": base64.b64encode(joints.astype("<f4").tobytes()).decode(),
        "bones": [[*indices(shown, bone).tolist(), bone[0].partition("_")[0]] for bone in bones],
        "cameras": [
            {
                "name": view.name,
                "bad": bool(view.advice),
                "centre": centre.tolist(),
                "corners": (centre + 0.35 * own).tolist(),
            }
            for view, centre, own in zip(views, cameras.centres, rays / np.linalg.norm(rays, axis=-1, keepdims=True))
        ],
    }
    typical = None if uncertainty is None else float(np.median(uncertainty))
    advice = [(view.name, view.advice) for view in views if view.advice]
    if typical and typical > _UNSURE:
        advice.append(("All cameras", "The result leans on guesswork. Add a camera, and set them at least 45° apart."))
    top = float(np.ceil(1.6 * max(view.error_px for view in views if not view.left_out) / 10) * 20) or 20.0
    folder = jinja2.FileSystemLoader(Path(__file__).parent)
    page = jinja2.Environment(loader=folder, autoescape=True, undefined=jinja2.StrictUndefined).get_template(
        "report.html"
    )
    fields = np.degrees(2 * np.arctan(cameras.image_size.max(1) / 2 / cameras.K[:, 0, 0]))
    rows = zip(views, fields, cameras.centres[:, 2], (_chart(view.errors_px, top) for view in views))
    text = page.render(clip=clip, scene=scene, rows=list(rows), notes=notes, advice=advice, typical=typical, top=top)
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def _chart(errors: np.ndarray, top: float) -> str:
    """An SVG path of bars in a 1000 by 100 box. Each is the worst of its frames, and missing frames have none."""
    edges = np.unique(np.linspace(0, len(errors), _MOST_POINTS + 1).astype(int))
    heights = np.fmax.reduceat(errors, edges[:-1]).clip(0, top) * 100 / top
    bars = zip(edges * 1000 / len(errors), edges[1:] * 1000 / len(errors), heights)
    return "".join(f"M{a:.1f} 100v{-height:.1f}H{b:.1f}V100z" for a, b, height in bars if np.isfinite(height))
