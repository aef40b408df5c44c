"""camenv demo --out out

Makes a scene, lifts it with no calibration, and draws the result.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import camenv
import zoo
from camenv.geometry.metrics import fit_similarity
from camenv.io.atomic import atomic_write
from camenv.render import picture
from recipes.evaluation.cases import Case
from recipes.evaluation.lifters import limbs_of, mpjpe_mm, triangulated
from recipes.outputs import check_free

ANIMATION, SHEET = "demo.gif", "abstract-images.png"
VIEWS, FRAMES, FPS = 4, 150, 30


def demo(out: Path, model: str, seed: int = 0) -> dict[str, float]:
    check_free(out, [], force=False)
    lifter, env = zoo.load_as(model, zoo.Lifter), camenv.make(rig="wide", views=VIEWS)
    env.reset(seed=seed)
    obs, truth = env.sample(8, FRAMES)
    liveliest = int(np.linalg.norm(np.diff(truth["joints"], axis=1), axis=-1).mean((1, 2)).argmax())
    case = Case.from_sample(env, obs, truth, liveliest)
    result = case.lifted_by(lifter)
    errors = {
        f"{lifter.family}, with no calibration": mpjpe_mm(limbs_of(result), case.truth),
        "triangulation, given the true cameras": mpjpe_mm(triangulated(case), case.truth),
    }
    print(
        f"A generated person, {VIEWS} random cameras and a simulated detector, for {FRAMES / FPS:.0f} s. Joint error:"
    )
    for method, error in errors.items():
        print(f"  {error:5.1f} mm  {method}")

    lifted = fit_similarity(limbs_of(result), case.truth)(result.joints[:, : len(case.names)])
    first, *rest = _animate(case, truth["joints"][liveliest], lifted)
    with atomic_write(out / ANIMATION) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=2000 / FPS, loop=0)
    with atomic_write(out / SHEET) as file:
        _sheet(seed).save(file, "PNG")
    print(f"wrote {out / ANIMATION} and {out / SHEET}")
    return errors


def _animate(case: Case, truth: np.ndarray, lifted: np.ndarray) -> list[Image.Image]:
    names = case.names
    eye, side, frames = picture.overview(truth.reshape(-1, 3), 1.2), picture.HEIGHT, []
    for t in range(0, len(truth), 2):
        frame = Image.new("RGB", (2 * side, side + 30), picture.PAPER)
        frame.paste(picture.draw_views(case.cameras, case.keypoints[t], case.confidence[t], names), (0, 30))
        frame.paste(picture.draw_world(eye, [(truth[t], names, picture.GHOST), (lifted[t], names, None)]), (side, 30))
        for x, title in (
            (0.5, "In: noisy keypoints from unknown cameras"),
            (1.5, "Out: 3D motion (the truth is grey)"),
        ):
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
