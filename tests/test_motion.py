import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import camenv
import camenv.geometry.metrics
from camenv import LAYOUTS, LIMBS, Clip, InputError, Motions
from camenv.body import motion_code
from camenv.body.generator import BUNDLED
from camenv.body.skeleton import BODY, PARENTS, indices, mirror_indices
from recipes.train_motion import motion_statistics


def bones(joints):
    return np.linalg.norm(joints - joints[..., PARENTS, :], axis=-1)[..., 1:]


def sample(motions, count, frames, seed=0, skeleton=BODY, **arguments):
    env = camenv.make(views=1, motions=motions, skeleton=skeleton, **arguments)
    env.reset(seed=seed)
    return env.sample(count, frames)[1]["joints"]


def test_files_and_folders_round_trip(clips, motion_folder):
    loaded = camenv.load_motions(motion_folder)
    assert len(loaded) == len(clips) and len(camenv.load_motions(motion_folder / "03.npz")) == 1
    assert all(
        np.array_equal(a.joints, b.joints) and (a.names, a.fps) == (b.names, b.fps) for a, b in zip(loaded, clips)
    )


def test_a_plain_file_needs_only_three_keys_and_the_limbs_in_any_order(clips, tmp_path):
    names = LIMBS[::-1]
    joints = clips[0].joints[:, indices(BODY, names)].astype(float)
    np.savez(tmp_path / "Take.npz", joints=joints, names=[name.replace("_", " ").title() for name in names], fps=[30])
    found, whole = sample(tmp_path, 4, 5), sample(clips[:1], 4, 5)
    np.testing.assert_allclose(found[:, :, indices(BODY, LIMBS)], whole[:, :, indices(BODY, LIMBS)], atol=0.03)
    assert np.linalg.norm(found - whole, axis=-1).max() < 0.2


@given(fps=st.sampled_from([15, 25, 50, 120]), seed=st.integers(0, 99))
def test_resampling_keeps_duration_and_bones(clips, fps, seed):
    env = camenv.make(views=1, motions=Clip(clips[0].joints, BODY, fps), skeleton=BODY)
    poses, ended = [env.reset(seed=seed)[1]["joints"]], False
    while not ended:
        *_, ended, truth = env.step(np.zeros((1, 3)))
        poses.append(truth["joints"])
    assert len(poses) == int(179 * 30 / fps) + 1
    np.testing.assert_allclose(bones(np.array(poses)), np.tile(bones(clips[0].joints[0]), (len(poses), 1)), atol=1e-5)


def test_mirroring_swaps_the_sides_of_half_the_scenes(clips):
    still = [Clip(clips[0].joints[:1], BODY, 30)]
    plain, mixed = (sample(Motions(still, mirror=mirror), 200, 1)[:, 0] for mirror in (False, True))
    flipped = np.abs(plain - mixed).max((1, 2)) > 1e-4
    assert 0.4 < flipped.mean() < 0.6
    np.testing.assert_allclose(mixed[flipped][:, mirror_indices(BODY), 2], plain[flipped][..., 2], atol=1e-5)
    volume = [
        np.linalg.det(x[:, [1, 11, 17]] - x[:, :1]) for x in (plain[flipped], mixed[flipped][:, mirror_indices(BODY)])
    ]
    np.testing.assert_allclose(volume[0], -volume[1], atol=1e-5)


def test_varied_bodies_keep_their_bones_and_stay_on_the_floor(clips):
    plain, varied = (sample(Motions(clips[:1], vary=vary), 100, 20) for vary in (False, True))
    assert bones(varied).std(1).max() < 1e-5 and (bones(varied).std(0) / bones(varied).mean(0)).min() > 0.05
    np.testing.assert_allclose(varied[..., 2].min(2), plain[..., 2].min(2), rtol=0.35, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_placed_on_the_body(clips, layout):
    names, body = LAYOUTS[layout], sample(clips, 30, 1)[:, 0]
    assert len(names) == len(set(names)) == int(layout.rstrip("b")[-2:])
    placed = sample(clips, 30, 1, skeleton=layout)[:, 0]
    assert np.linalg.norm(placed[:, :, None] - body[:, None], axis=-1).min(2).max() < 0.22
    at, joint = dict(zip(names, placed.swapaxes(0, 1))), dict(zip(BODY, body.swapaxes(0, 1)))
    left = joint["left_shoulder"] - joint["right_shoulder"]
    if "nose" in at:
        assert ((at["nose"] - joint["head"]) * np.cross(left, joint["head_top"] - joint["head"])).sum(1).min() > 0
        assert ((at["left_ear"] - at["right_ear"]) * left).sum(1).min() > 0
    if "left_big_toe" in at:
        assert np.median(((at["left_small_toe"] - at["left_big_toe"]) * left).sum(1)) > 0


def test_builtin_motion_is_lifelike_varied_and_small():
    joints = np.array([clip.joints for clip in camenv.GeneratedMotions()[:128]])
    assert BUNDLED.stat().st_size <= 2_000_000 and bones(joints).std(1).max() < 1e-5
    lowest = joints[..., 2].min(2)
    assert lowest.min() > 0.02 and np.median(lowest) < 0.06
    found = motion_statistics(list(joints))
    assert 25 < found["speed_cm_s"] < 70 and found["slower_foot_cm_s"] < 15 and found["bone_spread_deg"] > 17
    travel = np.linalg.norm(joints[:, -1, 0] - joints[:, 0, 0], axis=1)
    assert (travel < 0.3).any() and (travel > 3).any()


def test_the_pool_is_seeded_and_refreshed_gradually():
    def clips_in_use(progress):
        store, chosen = camenv.GeneratedMotions().pick((np.arange(512) + 0.5) / 512, np.full(512, progress))
        return {store.frames[store.starts[clip]].tobytes() for clip in chosen}

    first = clips_in_use(0)
    assert len(first) == 512 and len(first - clips_in_use(40 * 4096)) == 40
    assert not np.array_equal(camenv.GeneratedMotions(seed=7)[0].joints, camenv.GeneratedMotions()[0].joints)


def test_the_generators_code_round_trips(clips):
    joints = clips[0].joints
    again = motion_code.decode(motion_code.encode(joints)[None], motion_code.bone_lengths(joints)[None])[0]
    assert camenv.geometry.metrics.procrustes_errors(again, joints).max() < 1e-4
    assert np.linalg.norm(camenv.geometry.metrics.fit_similarity(again, joints)(again) - joints, axis=-1).mean() < 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda good: {"joints": 1000 * good["joints"]}, "convert the joints to metres"),
        (lambda good: {"joints": good["joints"] * np.nan}, "NaN"),
        (lambda good: {"joints": good["joints"][:, :5]}, r"shape \[T, 19, 3\], not \[180, 5, 3\]"),
        (lambda good: {"joints": good["joints"][..., [1, 2, 0]]}, "z must be up"),
        (lambda good: {"joints": good["joints"][:, :7], "names": BODY[:7]}, "lacks left_shoulder"),
        (lambda good: {"names": np.array(BODY, object)}, "plain arrays"),
        (lambda good: {"fps": 0}, "fps must be a number from 1"),
        (lambda good: {"format_version": 2}, "upgrade camenv"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(clips, tmp_path, change, message):
    good = {"joints": clips[0].joints, "names": BODY, "fps": 30}
    np.savez(tmp_path / "bad.npz", **good | change(good))
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        camenv.load_motions(tmp_path)


def test_damaged_and_absent_files_are_named(motion_folder, tmp_path):
    whole = (motion_folder / "00.npz").read_bytes()
    with pytest.raises(InputError, match="no such file"):
        camenv.load_motions(tmp_path / "nothing")
    with pytest.raises(InputError, match="holds no"):
        camenv.load_motions(tmp_path)
    for content in (b"", b"hello", whole[:500]):
        (tmp_path / "a.npz").write_bytes(content)
        with pytest.raises(InputError, match=r"a\.npz: .*(empty|damaged)"):
            camenv.load_motions(tmp_path)
    zipfile.ZipFile(tmp_path / "a.npz", "w").close()
    with pytest.raises(InputError, match="lacks the keys"):
        camenv.load_motions(tmp_path)
