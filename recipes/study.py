"""camenv study NAME: runs one of the experiments. Finished runs in `out` are not trained again."""

from pathlib import Path

from camenv.errors import one_of
from camenv.io.atomic import atomic_write
from recipes.evaluate import table, test_motions
from recipes.studies import abstract_pose, riglift
from recipes.training.data import load_training_data

STUDIES = {"abstract-pose": abstract_pose.study, "riglift": riglift.study}


def study(name: str, out: Path, motions: str, tests: list[str], steps: int | None, model: str | None) -> None:
    run, data, tables = STUDIES[one_of("study", name, STUDIES)], load_training_data(motions), []
    sets = {name: clips for clips, name in map(test_motions, tests)} or {"held_out": data.held_out}
    for errors in run(data, sets, out, steps, model):
        tables.append(table(errors))
        print(f"\n{tables[-1]}", flush=True)
        with atomic_write(out / "tables.txt") as file:
            file.write("\n\n".join(tables).encode() + b"\n")
