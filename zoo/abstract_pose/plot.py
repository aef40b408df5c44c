"""Pictures of a prediction: from an abstract image, as in the paper's Fig. 5, and from a photo."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from camenv.body.skeleton import indices
from camenv.render import codes
from camenv.render.solids import LIMB_PARTS, PART_COLOURS, TORSO_CORNERS

if TYPE_CHECKING:
    from zoo.abstract_pose.model import PoseResult
    from zoo.to_abstract.result import AbstractResult

_LIMB_COLOURS = {end: colour / 255 for (_, end, _), colour in zip(LIMB_PARTS.values(), PART_COLOURS[1:])}
_COLOURS = np.array([_LIMB_COLOURS.get(name, np.full(3, 0.55)) for name in codes.BONES])


def plot_prediction(image: np.ndarray, result: "PoseResult") -> Figure:
    """The input, the viewpoint's heatmap, the bones' heatmaps in their parts' colours, and the reconstruction."""
    assert result.bone_heatmaps is not None and result.viewpoint_heatmap is not None
    figure = Figure((14, 3.8), layout="constrained")
    seen, view, bones = (figure.add_subplot(1, 4, place) for place in (1, 2, 3))
    seen.imshow(image)
    seen.set(title="Abstract image", xticks=[], yticks=[])
    view.imshow(result.viewpoint_heatmap[0], "magma", origin="lower", extent=(-180, 180, -90, 90), aspect=2)
    view.set(title="Viewpoint", xlabel="azimuth from the subject's front (°)", ylabel="elevation (°)")
    layers = result.bone_heatmaps[0].clip(0, 1)[..., None] ** 0.5 * _COLOURS[:, None, None]
    bones.imshow(layers.max(0), origin="lower", extent=(-180, 180, -180, 180))
    bones.set(title="Bones (two peaks each)", xlabel="angle in the image (°)", ylabel="tilt from the image plane (°)")
    _draw_pose(figure.add_subplot(1, 4, 4, projection="3d"), result.joints_subject[0], result.viewpoint[0])
    return figure


def plot_stages(photo: Image.Image, abstract: "AbstractResult", result: "PoseResult") -> Figure:
    """A photo with its keypoints, its abstract image, and the reconstruction."""
    figure = Figure((13, 4.8), layout="constrained")
    seen, drawn = (figure.add_subplot(1, 3, place) for place in (1, 2))
    seen.imshow(ImageOps.contain(photo, (800, 800)), extent=(-0.5, photo.width - 0.5, photo.height - 0.5, -0.5))
    seen.set(title="Photo", xticks=[], yticks=[], autoscale_on=False)
    points = np.where(abstract.confidence[0, :, None] > 0, abstract.keypoints[0], np.nan)
    torso = [TORSO_CORNERS[corner] for corner in (0, 1, 3, 2, 0)]
    for names, colour in zip((torso, *(limb[:2] for limb in LIMB_PARTS.values())), PART_COLOURS / 255):
        seen.plot(*points[indices(abstract.names, names)].T, ".-", color=colour, linewidth=2)
    drawn.imshow(abstract.images[0])
    drawn.set(title="Abstract image", xticks=[], yticks=[])
    _draw_pose(figure.add_subplot(1, 3, 3, projection="3d"), result.joints_subject[0], result.viewpoint[0])
    return figure


def _draw_pose(axes: Any, joints: np.ndarray, viewpoint: np.ndarray) -> None:
    for end, start, colour in zip(indices(codes.JOINTS, codes.BONES), codes.BONE_PARENTS, _COLOURS):
        axes.plot(*joints[[start, end]].T, color=0.85 * colour, linewidth=3)
    towards = 0.8 * codes.angles_to_direction(viewpoint)
    axes.quiver(0, 0, 0, *towards, color="black", arrow_length_ratio=0.15, linewidth=1)
    axes.text(*towards + np.array([0, 0, 0.1]), "camera", ha="center")
    span, ticks = (-0.9, 0.9), (-0.5, 0, 0.5)
    axes.set(title="Pose in the subject's axes (m)", xlabel="forward", ylabel="left", box_aspect=(1, 1, 1))
    axes.set(xlim=span, ylim=span, zlim=span, xticks=ticks, yticks=ticks, zticks=ticks)
    axes.view_init(15, np.degrees(viewpoint[0]) + 50)
