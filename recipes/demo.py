"""camenv demo --out out

Makes a scene, lifts it with no calibration, and draws the result.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import camenv
from camenv.body.skeleton import indices
from camenv.geometry.metrics import fit_rotation_and_scale
from camenv.io.atomic import atomic_write
from camenv.render import picture
from recipes.evaluate import mpjpe_mm, triangulate_throughout
from recipes.lift import load_lifter
from recipes.outputs import check_free

ANIMATION, SHEET = "demo.gif", "abstract-images.png"
VIEWS, FRAMES, FPS = 4, 150, 30


def demo(out: Path, model: str, seed: int = 0) -> dict[str, float]:
    check_free(out, [], force=False)
    lifter, env = load_lifter(model), camenv.make(rig="wide", views=VIEWS)
    env.reset(seed=seed)
    candidates = env.sample(8, FRAMES)
    liveliest = np.linalg.norm(np.diff(candidates[1]["joints"], axis=1), axis=-1).mean((1, 2)).argmax()
    obs, truth = ({key: value[liveliest] for key, value in arrays.items()} for arrays in candidates)
    cameras = camenv.Cameras(truth["K"], truth["distortion"], truth["R"], truth["t"], obs["image_size"])
    names = env.joint_names

    result = lifter.lift(obs["keypoints"], obs["confidence"], joints=names, image_size=obs["image_size"], fps=FPS)
    errors = {
        f"{lifter.family}, with no calibration": mpjpe_mm(result.joints, result.names, truth["joints"], names),
        "triangulation, given the true cameras": mpjpe_mm(triangulate_throughout(obs, cameras), names, truth["joints"], names),
    }
    print(f"A generated person, {VIEWS} random cameras and a simulated detector, for {FRAMES / FPS:.0f} s. Joint error:")
    for method, error in errors.items():
        print(f"  {error:5.1f} mm  {method}")

    lifted = result.joints[:, indices(result.names, names)]
    first, *rest = _animate(obs, truth["joints"], _align(lifted, truth["joints"]), names, cameras)
    with atomic_write(out / ANIMATION) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=2000 / FPS, loop=0)
    with atomic_write(out / SHEET) as file:
        _sheet(seed).save(file, "PNG")
    print(f"wrote {out / ANIMATION} and {out / SHEET}")
    return errors


def _align(joints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Bring a clip into the truth's world with one rotation, scale and shift."""
    centred = joints - joints.mean((0, 1))
    rotation, size = fit_rotation_and_scale(centred, truth - truth.mean((0, 1)))
    return size * centred @ rotation.T + truth.mean((0, 1))


def _animate(obs: dict, truth: np.ndarray, lifted: np.ndarray, names: list[str], cameras: camenv.Cameras) -> list[Image.Image]:
    eye, side, frames = picture.overview(truth.reshape(-1, 3), 1.2), picture.HEIGHT, []
    for t in range(0, len(truth), 2):
        frame = Image.new("RGB", (2 * side, side + 30), picture.PAPER)
        frame.paste(picture.draw_views(cameras, obs["keypoints"][t], obs["confidence"][t], names), (0, 30))
        frame.paste(picture.draw_world(eye, [(truth[t], names, picture.GHOST), (lifted[t], names, None)]), (side, 30))
        for x, title in ((0.5, "In: noisy keypoints from unknown cameras"), (1.5, "Out: 3D motion (the truth is grey)")):
            ImageDraw.Draw(frame).text((x * side, 16), title, picture.INK, anchor="mm", font_size=16)
        frames.append(frame)
    palette = frames[0].quantize(48)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def _sheet(seed: int) -> Image.Image:
    """Eight poses in the cube style, above the same ones in the flat style; twice."""
    rows = []
    for style in ("cube", "flat"):
        env = camenv.make(rig="dome", views=1, observe="image", style=style, image_size=160)
        env.reset(seed=seed)
        rows.append(env.sample(16)[0]["image"].reshape(2, 8, 160, 160, 3))
    return Image.fromarray(np.stack(rows, 1).transpose(0, 1, 3, 2, 4, 5).reshape(4 * 160, 8 * 160, 3))
