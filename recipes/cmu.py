"""camenv data cmu --out data

Downloads the CMU motion capture database, and writes the training and test sets in the plain format.
"""

import http.client
import re
import tempfile
import urllib.error
import urllib.request
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from camenv import InputError, save_motion
from camenv.io.amc import read_amc
from recipes.outputs import check_free
from recipes.training.data import CMU_CREDIT

URL, FPS = "http://mocap.cs.cmu.edu/allasfamc.zip", 30
TEST_SUBJECTS = {2, 3, 5, 16, 35, 49, 127, 135}
# CMU files some takes under several subjects. Each key repeats its value, and is merged into it.
SAME_AS = {122: 83, 105: 91, 139: 77, 121: 90, 106: 141, 102: 78, 63: 64, 84: 74, 117: 85, 73: 70, 123: 70, 103: 93}
_MAX_MEMBER_BYTES, _MAX_ARCHIVE_BYTES = 2**28, 2**32


def prepare_cmu(out: Path, url: str = URL) -> None:
    """Run it again to resume. A set's folder gets its name only once it is whole."""
    check_free(out, [], force=False)
    if (out / "cmu-train").exists():
        raise InputError(f"{out / 'cmu-train'} already exists; use it, or choose another --out")
    archive, staging = download(url, out / "allasfamc.zip"), out / ".unfinished"
    try:
        with zipfile.ZipFile(archive) as opened:
            _convert(opened, staging)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: is damaged ({error}); remove it, and run this again") from None
    if not (staging / "cmu-train").exists():
        raise InputError(f"{archive}: holds none of CMU's training subjects; remove it, and check --url")
    for folder in sorted(staging.iterdir()):
        print(f"wrote {len(list(folder.glob('*.npz'))):,} clips to {folder.rename(out / folder.name)}")
    staging.rmdir()
    print(f"CMU asks for this credit: {CMU_CREDIT}")


def download(url: str, path: Path) -> Path:
    if path.exists():
        return path
    if not url.startswith(("http://", "https://")):
        raise InputError(f"--url must start with http:// or https://, not {url!r}; or put the archive at {path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    have = max(0, partial.stat().st_size - 1) if partial.exists() else 0  # A range is never empty, even at the end.
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, headers={"Range": f"bytes={have}-"}), timeout=60
        ) as reply:
            have *= reply.status == 206
            total = have + reply.length if reply.length else None
            with (
                partial.open("ab") as file,
                tqdm(desc="downloading", total=total, initial=have, unit="B", unit_scale=True, disable=None) as bar,
            ):
                file.truncate(have)
                while chunk := reply.read(2**18):
                    if (have := have + file.write(chunk)) > _MAX_ARCHIVE_BYTES:
                        raise InputError(f"{url}: is larger than {_MAX_ARCHIVE_BYTES >> 30} GB, so it is not CMU's")
                    bar.update(len(chunk))
        if total and have < total:
            raise ConnectionError(f"it stopped after {have:,} of {total:,} bytes")
    except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
        raise InputError(f"{url}: could not be downloaded ({error}); run this again to resume") from None
    return partial.replace(path)


def _convert(archive: zipfile.ZipFile, staging: Path) -> None:
    """No name in the archive is used as a path: files are named for the numbers that were matched in it."""
    named = ((re.search(r"(?:^|/)(\d{1,3})(_\d{1,3}\.amc|\.asf)$", x.filename), x) for x in archive.infolist())
    members = {(int(found[1]), found[2]): member for found, member in named if found}
    takes = sorted((key for key in members if key[1] != ".asf"), key=lambda key: (key[0] in SAME_AS, key))
    for subject, take in tqdm(takes, "converting", unit="take", disable=None):
        merged = SAME_AS.get(subject, subject)
        folder = staging / ("cmu-test" if merged in TEST_SUBJECTS else "cmu-train")
        target, repeated = folder / f"{subject:02}{take[:-4]}.npz", merged != subject and (merged, take) in members
        if target.exists() or (
            repeated and members[merged, take].file_size // 100 == members[subject, take].file_size // 100
        ):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for ending in (".asf", take):
                    if (subject, ending) not in members or members[subject, ending].file_size > _MAX_MEMBER_BYTES:
                        raise InputError(f"{subject:02}{ending} is absent or too large")
                    Path(scratch, f"{subject:02}{ending}").write_bytes(archive.read(members[subject, ending]))
                clip = read_amc(Path(scratch, f"{subject:02}{take}"))
            except InputError as error:
                tqdm.write(f"passed over {str(error).removeprefix(scratch + '/')}")
                continue
        save_motion(
            target, replace(clip, joints=clip.joints[:: round(clip.fps / FPS)], fps=FPS, subject=f"{merged:02}")
        )
