"""python -m recipes.benchmarks.video a.mp4 b.mp4

`camenv lift` on your own videos, beside only decoding them and running the detector. Imports are not timed.
"""

import sys
import tempfile
import time

from recipes.capture import lift_files
from recipes.capture.sources import read_sources
from recipes.video import MediaPipe


def main(paths: list[str]) -> None:
    with tempfile.TemporaryDirectory() as out:
        jobs = lambda: lift_files(paths).save(out, force=True), lambda: read_sources(paths, MediaPipe, None)
        best = [float("inf")] * 2
        for _ in range(3):
            for i, job in enumerate(jobs):
                start = time.perf_counter()
                job()
                best[i] = min(best[i], time.perf_counter() - start)
    print(f"lifting {best[0]:.1f} s, detection alone {best[1]:.1f} s: {best[0] / best[1]:.2f} times as long")


if __name__ == "__main__":
    main(sys.argv[1:])
