"""A video's frames as a player shows them: upright, with square pixels, each at its own time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from camenv import InputError
from camenv.geometry.cameras import MAX_IMAGE_SIDE
from recipes.video.detectors import from_extra

SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".3gp")
# A file is taken by its content, and playlists among FFmpeg's formats would open other files and hosts.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpegts,mpeg,asf", "max_pixels": str(MAX_IMAGE_SIDE**2 // 4)}


def read_frames(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time in seconds, and its RGB image [H, W, 3]. One frame is held at a time."""
    av, count = from_extra("av"), 0
    try:
        with path.open("rb") as file, av.open(file, options=_OPTIONS) as container:
            if not container.streams.video:
                raise InputError(f"{path}: has no picture; give each camera's video")
            stream, packets, converter = container.streams.video[0], 0, av.video.reformatter.VideoReformatter()
            for packet in tqdm(
                container.demux(stream), path.name, stream.frames or None, False, disable=None, unit="frame"
            ):
                packets += packet.size > 0 and not packet.is_corrupt
                for frame in packet.decode():
                    width = round(frame.width * (stream.sample_aspect_ratio or 1))
                    image = converter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
                    time = frame.time if frame.time is not None else count / float(stream.guessed_rate or 30)
                    yield time, np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
                    count += 1
            if not count or packets < 0.9 * stream.frames:
                raise InputError(f"{path}: ends after {count:,} of {stream.frames:,} frames; copy the video again")
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: is damaged or not a video ({error.strerror}); copy it again") from None
