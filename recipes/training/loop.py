"""The loop that every recipe trains in: schedule, validation, logs, checkpoints and resuming."""

import copy
import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from camenv import InputError
from recipes.training import state
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.stepper import Diverged, Stepper
from recipes.training.task import Task
from zoo.record import Record

DEFAULT_MINUTES = 10.0
VALIDATIONS, LOG_EVERY = 5, 20


def schedule(kind: str, step: int, steps: int) -> float:
    """The share of the learning rate. It rises over 3% of the steps, at most 300.

    Then `linear` is level, and falls over the last 70%; `restarts` is three cosines, each twice as long as the last.
    """
    warm = min((step + 1) / min(0.03 * steps + 1, 300), 1.0)
    if kind == "linear":
        return min(warm, (steps - step) / (0.7 * steps))
    position = 1 + 7 * step / steps
    return warm * math.cos(math.pi / 2 * (position / 2 ** int(math.log2(position)) - 1)) ** 2


def run(
    task: Task,
    data: TrainingData,
    out: Path,
    ranks: Ranks,
    steps: int | None = None,
    minutes: float | None = None,
    save_every: float = 60,
) -> Record | None:
    """Train for `steps`, or for about `minutes`, going on from the state in `out` if there is one.

    The state is saved every `save_every` seconds. Returns the record on the first rank.
    """
    identity = {"recipe": task.name, "data": data.fingerprint, **task.settings.model_dump(mode="json")}
    with ExitStack() as stack:
        progress = _resumable(out, identity, steps, minutes)
        ranks.agree(None)  # Every rank looks at the folder before the first one writes to it.
        if ranks.rank == 0:
            _claim(out, stack)
        stepper = Stepper(task, ranks)
        if progress:
            state.load_state(out, task.model, stepper.optimisers)
        else:
            minutes = None if steps else minutes or DEFAULT_MINUTES
            progress = state.Progress(run=identity, steps=steps or _steps_in(minutes or 0, stepper), minutes=minutes)
        log = (
            stack.enter_context(SummaryWriter(out / "logs", purge_step=progress.step + 1)) if ranks.rank == 0 else None
        )
        try:
            _train(stepper, progress, out, log, save_every)
        except Diverged as error:
            raise Diverged(
                f"training stopped at step {progress.step + 1}: {error}. The last good state is kept in "
                f"{out / state.FILE}; try a lower rate (--set lr=...) in a new folder"
            ) from None
        return _export(task, data, out, ranks, progress) if ranks.rank == 0 else None


def _resumable(out: Path, identity: dict, steps: int | None, minutes: float | None) -> state.Progress | None:
    if not (progress := state.read_progress(out)):
        if out.exists() and (not out.is_dir() or any(path.is_file() for path in out.glob("[!.]*"))):
            raise InputError(f"{out} already holds files and no run to resume; train into a new or empty folder")
        return None
    stored = {**progress.run, "steps": progress.steps, "minutes": progress.minutes}
    asked = {**identity, "steps": steps or progress.steps, "minutes": minutes or progress.minutes}
    if changes := [f"{key} {stored.get(key)}, not {value}" for key, value in asked.items() if stored.get(key) != value]:
        raise InputError(f"{out} holds a run with {'; '.join(changes)}. Repeat its options, or use another folder")
    return progress


def _claim(out: Path, stack: ExitStack) -> None:
    out.mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(out / ".lock", timeout=0))
    except Timeout:
        raise InputError(f"another run is training into {out}; stop it, or use another folder") from None
    for left_by_a_kill in out.glob(".*.partial"):
        left_by_a_kill.unlink()


def _steps_in(minutes: float, stepper: Stepper) -> int:
    """Time some steps and undo them, so that the result is what `--steps` with the same count would give."""
    weights, ranks = copy.deepcopy(stepper.task.model.state_dict()), stepper.ranks
    cycle, start, done = stepper.task.cycle, 0.0, 0
    for done, batch in enumerate(stepper.batches(range(10**6)), 1 - cycle):  # The first cycle compiles and warms up.
        stepper.step(batch, 0.0)
        if done == 0:
            start = time.perf_counter()
        if done > 0 and done % cycle == 0 and ranks.agree(time.perf_counter() - start > min(5, 3 * minutes)):
            break
    stepper.task.model.load_state_dict(weights)
    stepper.reset_optimisers()
    return ranks.agree(max(1, round(60 * minutes * done / (time.perf_counter() - start))))


def _train(stepper: Stepper, progress: state.Progress, out: Path, log: SummaryWriter | None, save_every: float) -> None:
    task, began, saved = stepper.task, time.perf_counter() - progress.seconds, time.perf_counter()
    checks = {progress.steps * part // VALIDATIONS for part in range(1, VALIDATIONS)} if progress.steps >= 200 else ()
    if log and progress.step == 0:
        state.save_state(out, progress, task.model, stepper.optimisers)
    with tqdm(
        desc=task.name, total=progress.steps, initial=progress.step, unit="step", disable=None if log else True
    ) as bar:
        for batch in stepper.batches(range(progress.step, progress.steps)):
            losses = stepper.step(batch, schedule(task.settings.schedule, progress.step, progress.steps))
            progress.step, progress.seconds = progress.step + 1, time.perf_counter() - began
            if not log:
                continue
            bar.update()
            last = progress.step == progress.steps
            if last or progress.step % LOG_EVERY == 1:
                bar.set_postfix(loss=f"{losses['loss']:.4f}", refresh=False)
                for key, value in losses.items():
                    log.add_scalar(f"train/{key}", value, progress.step)
            # Weights that gave a finite loss can still be ruined by their step, and must not replace good ones.
            if (last or time.perf_counter() - saved >= save_every) and _finite(task.model):
                state.save_state(out, progress, task.model, stepper.optimisers)
                saved = time.perf_counter()
            if progress.step in checks:
                task.model.eval()
                errors = task.validate(final=False)
                for error in errors:
                    log.add_scalar(f"{error.metric}/{error.data}", error.value, progress.step)
                found = ", ".join(f"{error.metric} {error.value:.3g}" for error in errors[:4])
                bar.write(f"step {progress.step:,} of {progress.steps:,}: {found}")


def _finite(model: torch.nn.Module) -> bool:
    """Whether the weights fit in half precision, as they must at the end."""
    return all(weight.half().isfinite().all() for weight in model.parameters())


def _without_folders(value: Any) -> Any:
    """A path would end up in the published card."""
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return Path(value).name if isinstance(value, str) and value and Path(value).expanduser().exists() else value


def _export(task: Task, data: TrainingData, out: Path, ranks: Ranks, progress: state.Progress) -> Record:
    if not _finite(task.model):
        raise Diverged(f"the weights overflowed; the last good state is kept in {out / state.FILE}")
    with torch.no_grad():  # Rounded first, so that the file is half the size and the errors are those of the file.
        for weight in task.model.eval().parameters():
            weight.copy_(weight.half())
    record = Record(
        recipe=task.name,
        settings={key: _without_folders(value) for key, value in task.settings.model_dump(mode="json").items()},
        seed=task.settings.seed,
        steps=progress.steps,
        data=data.description,
        credit=data.credit,
        hardware=ranks.describe(),
        minutes=round(progress.seconds / 60, 2),
        errors=task.validate(final=True),
        parent=task.model.record,
    )
    task.export(out, record)
    return record
