"""The `camenv` command. Each job is imported only when it runs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

DEFAULT_LIFTER = "riglift"
Model = Annotated[str, Argument(help="A bundled model's name, a folder, or a Hub id.")]
Lifter = Annotated[str, Option(help="The lifter: a bundled name, a folder, or a Hub id.")]
Motions = Annotated[str, Option(help="'builtin', a motion file, a folder of them, or a data set.")]
Detector = Annotated[str | None, Option(metavar="MODULE:NAME", help="Your own, in place of MediaPipe.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change one of the recipe's settings.")
]

app = typer.Typer(
    help="3D human pose from cameras that nobody calibrated.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    out: Annotated[Path, Option(help="Where the pictures go.")] = Path("out"),
    model: Lifter = DEFAULT_LIFTER,
    seed: Annotated[int, Option(help="Chooses the scene.")] = 0,
) -> None:
    """Make a scene, lift it with no calibration, and draw the result."""
    from recipes.demo import demo

    demo(out, model, seed)


@app.command()
def lift(
    cameras: Annotated[
        list[Path], Argument(help="Each camera's video, or its detections: OpenPose, DeepLabCut, MMPose, COCO, NumPy.")
    ],
    out: Annotated[Path, Option(help="Where the motion, the cameras and the report go.")],
    model: Lifter = DEFAULT_LIFTER,
    joints: Annotated[str | None, Option(help="A layout, or names between commas. [default: recognised]")] = None,
    image_size: Annotated[str | None, Option(metavar="WxH[,WxH...]", help="Once, or for each camera.")] = None,
    fps: Annotated[str | None, Option(metavar="N[,N...]", help="Once, or for each camera. [default: 30]")] = None,
    height: Annotated[float | None, Option(help="The person's, in metres; otherwise an average adult's.")] = None,
    offsets: Annotated[
        str | None, Option(metavar="S,S...", help="When each camera started, in seconds. [default: from the motion]")
    ] = None,
    person: Annotated[int | None, Option(help="Whom to follow in the first camera. [default: who moves most]")] = None,
    calibration: Annotated[Path | None, Option(help="Known cameras: Anipose, Pose2Sim or Caliscope TOML.")] = None,
    overlay: Annotated[bool, Option("--overlay", help="Also write each video with the result drawn on it.")] = False,
    any_way_up: Annotated[bool, Option("--any-way-up", help="Accept a person who is upright in no view.")] = False,
    detector: Detector = None,
    force: Force = False,
) -> None:
    """Turn each camera's video or 2D detections into 3D motion."""
    from recipes.lift import lift

    options = {"model": model, "height": height, "person": person, "calibration": calibration}
    lift(cameras, out, force, joints, image_size, fps, offsets, overlay, detector, any_way_up=any_way_up, **options)


@app.command()
def pose(
    photo: Annotated[Path, Argument(help="A photo of one person.")],
    out: Annotated[Path, Option(help="Where the picture, the abstract image and the joints go.")],
    route: Annotated[str | None, Option(help="detector or network. [default: detector, if one is installed]")] = None,
    model: Annotated[str | None, Option(help="Your own image-to-abstract or keypoints-to-abstract.")] = None,
    detector: Detector = None,
    force: Force = False,
) -> None:
    """Turn a photo into an abstract image and a 3D pose."""
    from recipes.pose import pose

    pose(photo, out, force, route, model, detector)


@app.command()
def train(
    model: Annotated[str, Argument(help="A bundled model's name, or motion.")],
    out: Annotated[Path, Option(help="The run's folder. Run the command again to resume.")],
    motions: Motions = "builtin",
    photos: Annotated[
        list[str] | None, Option(help="For image-to-abstract, a COCO file or 3D labels; may be given again.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Fixes the number of steps, once. [default: 10]")] = None,
    steps: Annotated[int | None, Option(help="The number of steps, in place of --minutes.")] = None,
    changes: Changes = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="Trained weights to start from.")] = None,
    head_only: Annotated[bool, Option("--head-only", help="With --from, tune only the pose head.")] = False,
    credit: Annotated[str, Option(help="Whom the card credits for the motion.")] = "",
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    save_every: Annotated[float, Option(help="Seconds between saves of the resumable state.")] = 60,
) -> None:
    """Train a model. It runs unchanged under torchrun and accelerate launch."""
    from recipes.evaluate import table
    from recipes.train import parse_changes, train

    options: dict[str, Any] = {"minutes": minutes, "steps": steps, "device": device, "save_every": save_every}
    tuning = {key: value for key, value in {"start": start, "head_only": head_only, "photos": photos}.items() if value}
    if record := train(model, out, motions, credit=credit, settings=parse_changes(changes or []) | tuning, **options):
        print(f"{table(record.errors)}\nwrote {out}: {record.steps:,} steps in {record.minutes:.1f} minutes")


@app.command()
def evaluate(
    model: Annotated[str, Argument(help="A zoo model, MODULE:NAME of your own lifter, or 'anipose'.")],
    motions: Motions = "builtin",
    cases: Annotated[Path | None, Option(help="Recordings with ground truth, in place of simulated scenes.")] = None,
    count: Annotated[int | None, Option(help="Clips or images for each row. [default: by the model]")] = None,
    protocol: Annotated[str | None, Option(help="h36m or totalcapture: the papers' table, on --motions.")] = None,
    photos: Annotated[Path | None, Option(help="A COCO file or 3D labels, in place of rendered people.")] = None,
    record: Annotated[bool, Option("--record", help="Add the errors to the card in the model's folder.")] = False,
) -> None:
    """Measure a model's errors, by rig and number of views."""
    from camenv import InputError
    from recipes.evaluate import add_to_record, evaluate, table
    from zoo import list_models

    if record and (model in list_models() or not Path(model).expanduser().is_dir()):
        raise InputError(f"--record writes into a model's folder, and {model} is none; give one, as in ./run")
    print(table(errors := evaluate(model, motions, cases, count, protocol, photos)))
    if record:
        add_to_record(model, errors)


@app.command()
def study(
    name: Annotated[str, Argument(help="poseirm, abstract-pose, riglift or cameras.")],
    out: Annotated[Path, Option(help="Where the runs and tables go. Run the command again to resume.")],
    motions: Motions = "builtin",
    test: Annotated[list[str] | None, Option(help="Motion to test on; may be given again. [default: held out]")] = None,
    rig: Annotated[list[Path] | None, Option(help="For poseirm, a real rig to test on; may be given again.")] = None,
    steps: Annotated[int | None, Option(help="The budget of each run.")] = None,
    model: Annotated[str | None, Option(help="The trained model to study, in place of the bundled one.")] = None,
) -> None:
    """Rerun the experiments whose tables are in the manual."""
    from recipes.study import study

    study(name, out, motions, test or [], rig or [], steps, model)


@app.command()
def data(
    name: Annotated[str, Argument(help="cmu.")],
    out: Annotated[Path, Option(help="Where the archive, cmu-train and cmu-test go.")] = Path("data"),
    url: Annotated[str | None, Option(help="A mirror of the archive.")] = None,
) -> None:
    """Download the motion that the recipes train on (1.1 GB). Run it again to resume."""
    from camenv.errors import one_of
    from recipes.cmu import URL, prepare_cmu

    one_of("data set", name, ["cmu"])
    prepare_cmu(out, url or URL)


@app.command()
def benchmark(
    parts: Annotated[
        list[str] | None, Argument(help="env, files, models, steps, commands; or device. [default: all five]")
    ] = None,
    only: Annotated[str, Option(help="Keep the rows whose names hold this.")] = "",
    seconds: Annotated[float, Option(help="Spent on each figure.")] = 0.5,
) -> None:
    """Time every feature at three sizes, with its memory, beside baselines."""
    from recipes.benchmark import benchmark

    benchmark(parts or [], only, seconds)


@app.command()
def publish(
    model: Model,
    repo: Annotated[str, Argument(metavar="OWNER/NAME")],
    public: Annotated[bool, Option("--public", help="Let anybody see it; otherwise it is private.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would go, and send nothing.")] = False,
) -> None:
    """Upload a model and its card to the Hugging Face Hub, with the token of `hf auth login` or HF_TOKEN."""
    from recipes.publish import publish

    publish(model, repo, public, dry_run)


def main() -> None:
    try:
        app(prog_name="camenv")
    except (ValueError, OSError) as error:
        from camenv import InputError

        if not isinstance(error, InputError | OSError):
            raise
        _stop(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error))
    except MemoryError:
        _stop("ran out of memory; close other programs, or give a shorter clip or a smaller batch")


def _stop(message: str) -> None:
    print(f"camenv: {message}", file=sys.stderr)
    sys.exit(2)
