"""A video with the lifted body drawn on it."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from camenv import Cameras, Clip
from camenv.body.skeleton import indices
from camenv.render.picture import LEFT, PAPER, RIGHT
from recipes.capture.report import bones_of
from recipes.video.detectors import from_extra
from recipes.video.frames import read_frames

_TICK = Fraction(1, 90_000)


def write_overlay(source: Path, target: Path, clip: Clip, camera: Cameras | None, times: np.ndarray) -> None:
    """`times` are those of the video's frames, on the clip's clock. With no camera, nothing is drawn."""
    av, bones, shown, first = from_extra("av"), bones_of(clip.names), -1, None
    ends = np.array([indices(clip.names, bone) for bone in bones])
    colours = [{"left": LEFT, "right": RIGHT}.get(bone[0].partition("_")[0], PAPER) for bone in bones]
    with av.open(str(target), "w", "mp4") as container:
        stream = container.add_stream("libx264", Fraction(clip.fps).limit_denominator(1001), {"preset": "veryfast"})
        stream.codec_context.time_base, last = _TICK, -np.inf
        for time, pixels in read_frames(source):
            if time <= last:
                continue
            last, shown, image = (
                time,
                shown + 1,
                Image.fromarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2]),
            )
            if first is None:
                first, (stream.codec_context.width, stream.codec_context.height) = time, image.size
            at, pen = times[shown] * clip.fps, ImageDraw.Draw(image)
            if camera is not None and -0.5 < at < len(clip.joints) - 0.5:
                before = clip.joints[max(int(at), 0) :][:2]
                pose = before[0] + max(at, 0) % 1 * (before[-1] - before[0])
                ahead = ((pose @ camera.R[0, 2] + camera.t[0, 2])[ends] > 0.1).all(1)
                for line, colour, drawn in zip(camera.project(pose)[0].clip(-1e5, 1e5)[ends], colours, ahead):
                    if drawn:
                        pen.line(line.ravel().tolist(), colour, max(2, max(image.size) // 250))
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = round((time - first) / _TICK), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
