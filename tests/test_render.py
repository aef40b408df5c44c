import itertools

import numba
import numpy as np
import plain_renderer as plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import camenv
from camenv import LIMBS, PART_COLOURS, PARTS, InputError
from camenv.body.skeleton import BODY, indices
from camenv.render.flat import paint_order
from camenv.render.raster import MIN_OVERLAP
from camenv.scene.sight import cross_boxes

PALETTE = np.vstack([[0, 0, 0], PART_COLOURS])
# Upright, facing +x, with the right arm held straight out in front.
POINTING = {"shoulder": (0, 0.18, 1.4), "elbow": (0, 0.25, 1.1), "wrist": (0, 0.27, 0.85)}
POINTING |= {"hip": (0, 0.1, 0.9), "knee": (0, 0.1, 0.5), "ankle": (0, 0.1, 0.08)}
POSE = np.array([np.multiply(POINTING[name.split("_")[1]], (1, 1 if "left" in name else -1, 1)) for name in LIMBS])
POSE[indices(LIMBS, ["right_elbow", "right_wrist"])] = (0.3, -0.18, 1.4), (0.55, -0.18, 1.4)


def look_from(offset, style="cube"):
    """What a camera sees from a place in the pointing subject's axes."""
    env = camenv.make(views=1, motions=camenv.Clip(POSE[None], LIMBS, 30), skeleton=BODY, noise=None, style=style)
    joints = env.reset(seed=0)[1]["joints"]
    left = (joints[BODY.index("left_hip")] - joints[BODY.index("right_hip")]) / 0.2
    eye = joints[0] * [1, 1, 0] + np.array([np.cross(left, [0, 0, 1]), left, [0, 0, 1]]).T @ offset
    z = (joints[0] - eye) / np.linalg.norm(joints[0] - eye)
    x = np.cross(z, [0, 0, 1]) / np.linalg.norm(np.cross(z, [0, 0, 1]))
    R = np.array([x, np.cross(z, x), z])
    cameras = camenv.Cameras(
        [[[400, 0, 500], [0, 400, 500], [0, 0, 1]]], np.zeros((1, 5)), [R], [-R @ eye], [[1000, 1000]]
    )
    env.reset(seed=0, options={"cameras": cameras})
    return env.observe("image", "labels", "occlusion")


def assert_like_the_plain_renderer(obs, truth, style):
    size = obs["labels"].shape[-1]
    for v, (K, R) in enumerate(zip(truth["image_K"], truth["image_R"])):
        centre = -truth["R"][v].T @ truth["t"][v]
        outlines, distances = plain.cube_outlines(truth["joints"], centre, K, R)
        shared, nearer = plain.overlaps(outlines, size), distances[:, None] < distances
        # Overlaps are summed row by row, so a sliver near the threshold may go either way.
        certain = ((shared < 0.4 * MIN_OVERLAP) | (shared > 3 * MIN_OVERLAP)) & ~np.isclose(
            distances[:, None], distances
        )
        assert np.array_equal(obs["occlusion"][v][certain], ((shared > MIN_OVERLAP) & nearer)[certain])
        order = np.argsort(-distances, kind="stable")
        if style == "flat":
            pixels = (truth["joints"][indices(BODY, LIMBS)] - centre) @ R.T @ K.T
            outlines = plain.flat_outlines(pixels[:, :2] / pixels[:, 2:], size)
            paint_order(obs["occlusion"][v], order)
        expected = plain.labels(outlines, order, size)
        wrong = obs["labels"][v] != expected
        near_an_edge = ndimage.maximum_filter(expected, 3) != ndimage.minimum_filter(expected, 3)
        assert (wrong & ~near_an_edge).sum() <= 0.001 * size**2 and wrong.sum() <= 0.12 * near_an_edge.sum()
        assert np.array_equal(obs["image"][v], PALETTE[obs["labels"][v]])


@given(seed=st.integers(0, 2**32), size=st.sampled_from([64, 101, 256]), style=st.sampled_from(["cube", "flat"]))
def test_images_and_occlusion_match_the_papers_method(clips, seed, size, style):
    env = camenv.make(views=1, motions=clips, skeleton=BODY, noise=None, style=style, image_size=size)
    env.reset(seed=seed)
    obs, truth = env.observe("image", "labels", "occlusion")
    assert_like_the_plain_renderer(obs, truth, style)
    assert np.array_equal(env.observe("occlusion")[0]["occlusion"], obs["occlusion"])


@pytest.mark.parametrize("style", ["cube", "flat"])
def test_a_limb_that_points_at_the_camera_shows_in_front(style):
    obs, truth = look_from((4, -0.18, 1.4), style)
    assert_like_the_plain_renderer(obs, truth, style)
    forearm, upper_arm = PARTS.index("right_forearm"), PARTS.index("right_upper_arm")
    assert obs["occlusion"][0, forearm, upper_arm] and (obs["labels"] == forearm + 1).sum() > 100


@pytest.mark.parametrize("style", ["cube", "flat"])
def test_a_sideways_torso_keeps_its_width_and_hides_the_far_side(style):
    obs, truth = look_from((0, -4, 1.1), style)
    assert_like_the_plain_renderer(obs, truth, style)
    assert (obs["labels"][0] == 1).sum(1).max() >= 20 and obs["occlusion"][0, 0, PARTS.index("left_upper_arm")]
    assert truth["visible"][0, BODY.index("right_shoulder")] and not truth["visible"][0, BODY.index("left_shoulder")]


@pytest.mark.parametrize("place", [(0.35, -0.05, 1.35), (0.12, 0.01, 1.1), (0.03, 0.01, 1.0)])
def test_parts_that_reach_behind_the_camera_are_cut(place):
    obs, truth = look_from(place)
    assert (((truth["joints"] @ truth["R"][0].T) + truth["t"][0])[:, 2] < 0).any()
    assert_like_the_plain_renderer(obs, truth, "cube")


def test_the_virtual_camera_faces_the_pelvis_and_fits_the_figure(clips):
    env = camenv.make(motions=clips, rig="wide", observe="labels", image_size=128)
    env.reset(seed=0)
    obs, truth = env.sample(20)
    centres = -np.einsum("bvij,bvi->bvj", truth["R"], truth["t"])
    pixels = np.einsum("bvij,bvj->bvi", (truth["image_K"] @ truth["image_R"])[:, 0], truth["joints"][:, :, 0] - centres)
    np.testing.assert_allclose(pixels[..., :2] / pixels[..., 2:], 63.5, atol=1e-6)
    inner = np.count_nonzero(obs["labels"][..., 2:-2, 2:-2], (-1, -2))
    assert (inner == np.count_nonzero(obs["labels"], (-1, -2))).all()
    assert (inner > np.count_nonzero(obs["labels"][..., 8:-8, 8:-8], (-1, -2))).all()


@given(pairs=arrays(bool, (9, 9)), depth=st.permutations(range(9)))
def test_painting_respects_any_occlusion_without_cycles_and_survives_any_other(pairs, depth):
    order, depth = np.empty(9, np.int64), np.array(depth)
    hides = pairs & (depth[:, None] < depth)
    paint_order(hides.astype(np.int8), order)
    place = np.argsort(order)
    assert (place[:, None] > place)[hides].all()
    paint_order(pairs.astype(np.int8), order)
    assert sorted(order) == list(range(9))


def test_a_cycle_costs_one_pair():
    hides, order = np.zeros((9, 9), np.int8), np.empty(9, np.int64)
    hides[[2, 4, 6, 0, 6], [4, 6, 2, 2, 8]] = 1
    paint_order(hides, order)
    place = np.argsort(order)
    assert (hides & (place[:, None] < place)).sum() == 1


def test_a_users_own_keypoints_are_drawn_in_the_order_given():
    keypoints, hides = 500 - 200 * POSE[:, 1:], np.zeros((9, 9))
    keypoints[LIMBS.index("left_wrist")] = 500, 270

    def forearm_pixels(occlusion, points=keypoints):
        return (camenv.flat_image(points, occlusion, joints=LIMBS) == PART_COLOURS[2]).all(-1).sum()

    hides[2, 0] = 0.9
    assert forearm_pixels(hides) > 1.5 * forearm_pixels(hides.T) > 0
    assert forearm_pixels(hides, np.where(np.arange(12)[:, None] == 4, np.nan, keypoints)) == 0
    with pytest.raises(InputError, match="nothing to draw"):
        camenv.flat_image(np.zeros((17, 2)), hides)


def test_a_style_drops_limbs_and_mixes_images(clips):
    def labels(style):
        env = camenv.make(views=1, motions=clips, observe="labels", style=style, image_size=64, noise=None)
        env.reset(seed=0)
        return env.sample(200)[0]["labels"].reshape(200, -1)

    cube, flat, mixed = map(labels, ("cube", "flat", "mixed"))
    is_flat = (mixed == flat).all(1)
    assert (is_flat ^ (mixed == cube).all(1)).all() and 0.4 < is_flat.mean() < 0.6
    assert set(np.unique(labels(camenv.Style(dropped=1)))) == {0, 1}
    assert (labels(camenv.Style(flat=1, reversed=0.5)) != flat).any(1).mean() > 0.9


def test_the_line_of_sight_agrees_with_walking_along_it():
    rng, boxes = np.random.default_rng(0), np.zeros((1, 5, 3))
    boxes[0] = *np.linalg.qr(rng.normal(size=(3, 3)))[0], (0.1, 0.2, 0), (0.3, 0.5, 0.8)
    lines, blocked = rng.normal(size=(6, 400)).astype(np.float32), np.empty(400, np.int32)
    cross_boxes(lines, boxes, blocked)
    points = lines[:3].T + np.linspace(-1, 1, 4000)[:, None, None] * lines[3:].T
    assert np.array_equal(blocked, (np.abs((points - boxes[0, 3]) @ boxes[0, :3].T) <= boxes[0, 4]).all(-1).any(0))


def test_threads_do_not_change_the_result(clips):
    results, most = [], numba.config.NUMBA_NUM_THREADS
    for threads in (1, most):
        numba.set_num_threads(threads)
        env = camenv.make(motions=clips, observe=("keypoints", "image", "occlusion"), style="mixed", image_size=50)
        env.reset(seed=3)
        results.append([*itertools.chain(*map(dict.values, env.sample(101, 5)))])
    assert all(map(np.array_equal, *results))
