"""Finding the views that show something other than the subject."""

import numpy as np

from camenv.geometry.cameras import rays_rows, rows_to_centres

EMPTY, FROZEN = "it saw nobody", "its keypoints never move"
MISFIT = "it disagrees with the other views: it may follow somebody else, be mirrored, or be out of step"
_FAR, _POOR, _STUCK_SECONDS = 0.11, 0.035, 0.4


def stuck_frames(keypoints: np.ndarray, confidence: np.ndarray, fps: float) -> np.ndarray:
    """[T, V]: where a view has repeated one frame for a while, although another view has seen movement."""
    frames, seen = np.arange(len(keypoints))[:, None], confidence.max(2) > 0
    moved = np.vstack([np.ones_like(seen[:1]), (keypoints[1:] != keypoints[:-1]).any((2, 3))])
    since = np.maximum.accumulate(np.where(moved, frames, 0))
    until = np.minimum.accumulate(np.where(np.roll(moved, -1, 0), frames, len(frames))[::-1])[::-1]
    stuck = seen & (until - since >= max(_STUCK_SECONDS * fps, 2))
    moving = seen & ~stuck
    return stuck & (moving.any(1, keepdims=True) | (moving.any() & ~moving.any(0)))


def far_frames(misses: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[T, V]: where most of a view's keypoints miss their joints by far more than the best views' do."""
    counts = seen.sum(2)
    middle = np.take_along_axis(np.sort(np.where(seen, misses, np.inf), 2), counts[..., None] // 2, 2)[..., 0]
    usual = np.quantile(middle[counts > 0], 0.3) if counts.any() else 0
    return (counts > 0) & (middle > max(_FAR, 3 * usual))


def worst_misfit(misses: np.ndarray, seen: np.ndarray) -> int | None:
    """The view that is far off for more than half of the time, or that usually misses by much more than the rest."""
    shares, views = far_frames(misses, seen).sum(0) / seen.any(2).sum(0).clip(1), np.flatnonzero(seen.any((0, 2)))
    if len(views) > 1 and shares.max() > 0.5:
        return int(shares.argmax())
    # A camera that is fitted to somebody else can bring them quite near to the subject.
    usual = np.array([np.median(misses[:, v][seen[:, v]]) for v in views])
    odd = len(views) > 2 and usual.max() > max(_POOR, 2.4 * np.median(np.sort(usual)[:-1]))
    return int(views[usual.argmax()]) if odd else None


def misfit_under(rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray) -> int | None:
    """For known cameras [T, V, ·]: the view whose rays mostly meet no other's, although some others' do meet."""
    rays, centres, seen = rays_rows(rows, keypoints), rows_to_centres(rows), confidence > 0
    across = np.cross(rays[:, :, None], rays[:, None])  # [T, V, V, J, 3]
    gaps = np.abs(np.einsum("tvwji,tvwi->tvwj", across, centres[:, :, None] - centres[:, None]))
    gaps /= np.linalg.norm(across, axis=-1).clip(1e-3)
    both, views = seen[:, :, None] & seen[:, None], seen.shape[1]
    far = ((gaps > _FAR) & both).sum(3) > 0.4 * both.sum(3)
    frames = both.any(3).sum(0) * (1 - np.eye(views))
    shares = np.where(frames > 0, far.sum(0) / frames.clip(1), np.nan)
    best = np.where(frames.any(1), np.fmin.reduce(shares, 1), 0)
    return int(best.argmax()) if best.max() > 0.5 and (shares < 0.25).any() else None
