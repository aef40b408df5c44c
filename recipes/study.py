"""camenv study NAME: runs one of the experiments. Finished runs in `out` are not trained again."""

from pathlib import Path

from camenv import read_calibration
from camenv.errors import one_of
from camenv.io.atomic import atomic_write
from recipes.evaluate import table, test_motions
from recipes.studies import Study, abstract_pose, cameras, poseirm, riglift
from recipes.training.data import load_training_data

STUDIES = {
    "poseirm": poseirm.study,
    "abstract-pose": abstract_pose.study,
    "riglift": riglift.study,
    "cameras": cameras.study,
}


def study(
    name: str, out: Path, motions: str, tests: list[str], rigs: list[Path], steps: int | None, model: str | None
) -> None:
    run, data, tables = STUDIES[one_of("study", name, STUDIES)], load_training_data(motions), []
    sets = {name: clips for clips, name in map(test_motions, tests)} or {"held_out": data.held_out}
    known = {path.stem: read_calibration(path)[0] for path in rigs}
    for errors in run(Study(data, sets, known, out, steps, model)):
        tables.append(table(errors))
        print(f"\n{tables[-1]}", flush=True)
        with atomic_write(out / "tables.txt") as file:
            file.write("\n\n".join(tables).encode() + b"\n")
