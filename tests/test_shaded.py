import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import camenv
from camenv import LIMBS, Shaded
from camenv.body.skeleton import indices
from camenv.render.solids import LIMB_PARTS
from recipes.evaluation.stage_one import in_image


def sample(clips, count, seed=0, **arguments):
    options = {"views": 1, "rig": "wide", "observe": ("image", "labels", "occlusion"), "style": "shaded"}
    env = camenv.make(motions=clips, skeleton=LIMBS, **{"image_size": 96, **options, **arguments})
    env.reset(seed=seed)
    return env.sample(count)


@pytest.mark.parametrize("loose", [0, 1])
def test_each_limb_is_drawn_where_the_images_camera_puts_it(clips, loose):
    obs, truth = sample(clips, 64, style=Shaded(loose))
    pixels, own, covered = in_image(truth), [], []
    for label, limb in enumerate(LIMB_PARTS.values(), 2):
        middles = pixels[:, indices(LIMBS, limb[:2])].mean(1).round().astype(int)
        inside = np.flatnonzero(((middles >= 0) & (middles < 96)).all(1))
        found = obs["labels"][inside, 0, 0, middles[inside, 1], middles[inside, 0]]
        own, covered = [*own, *(found == label)], [*covered, *(found > 0)]
    assert np.mean(covered) > 0.95 and np.mean(own) > 0.7
    assert loose or ((pixels > 0) & (pixels < 95)).all()


def test_the_occlusion_matrix_is_the_cube_styles_and_can_be_computed_from_joints(clips):
    obs, truth = sample(clips, 8)
    assert np.array_equal(obs["occlusion"], sample(clips, 8, style="cube")[0]["occlusion"])
    for b in range(8):
        cameras = camenv.Cameras(*(truth[key][b] for key in ("K", "distortion", "R", "t")), [(1000, 1000)])
        assert np.array_equal(camenv.occlusion_matrix(truth["joints"][b], cameras, joints=LIMBS), obs["occlusion"][b])


@given(st.integers(0, 2**32), st.integers(8, 70), st.sampled_from(["empty", "pillars"]))
def test_a_seed_gives_one_picture_on_any_number_of_threads(clips, seed, size, room):
    before, found = numba.get_num_threads(), []
    for threads in (1, before):
        numba.set_num_threads(threads)
        found.append(sample(clips, 6, seed, image_size=size, room=room, style=Shaded(0.5))[0]["image"])
    assert np.array_equal(*found) and len({image.tobytes() for image in found[0]}) == 6


def test_a_scene_keeps_its_look_from_frame_to_frame(clips):
    env = camenv.make(motions=clips, views=1, observe="image", style="shaded", image_size=64)
    env.reset(seed=0)
    images = env.sample(8, 2)[0]["image"].astype(float)
    assert np.abs(images[:, 1] - images[:, 0]).mean() < 0.3 * np.abs(images[1:, 0] - images[:-1, 0]).mean()
