"""A new user's first minutes, offline. `make installed` runs this in a clean environment that has only the wheel."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"the network was used: {event}")


def main():
    sys.addaudithook(refuse_the_network)
    from PIL import Image

    import camenv
    import zoo
    from recipes.cli import app

    assert Path(camenv.__file__).is_relative_to(sys.prefix)
    assert zoo.list_models() == sorted(folder.name for folder in (ROOT / "zoo/weights").iterdir())
    for name in zoo.list_models():
        assert zoo.from_pretrained(name).record.errors
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
        exec(example, {})
    (env := camenv.make(rig="h36m", observe=("keypoints", "image"), style="shaded")).reset(seed=0)
    obs = env.sample(1, 30)[0]
    Image.fromarray(obs["image"][0, 0, 0]).save("photo.png")
    camenv.io.npz.write_npz("take.npz", 1, keypoints=obs["keypoints"][0], names="h36m17", image_size=(1000, 1000))
    for command, written in {"demo": "demo.gif", "pose photo.png": "pose.png", "lift take.npz": "report.html"}.items():
        app([*command.split(), "--out", "out"], standalone_mode=False)
        assert Path("out", written).stat().st_size > 10_000


if __name__ == "__main__":
    main()
