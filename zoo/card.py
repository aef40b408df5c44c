"""Model cards, generated from a checkpoint's record."""

import html
import json
import re
from typing import NamedTuple

from zoo.record import Record, pivot

PATENT = "- The method's authors have filed US patent application 2025/0173891. Its claims and status are unchecked."


class Card(NamedTuple):
    """What holds for every checkpoint of a family, in Markdown."""

    summary: str
    example: str  # Python that uses `model`.
    metrics: str  # How the errors are measured.
    limits: str


def write_card(name: str, family: str, card: Card, record: Record | None) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    results = [
        EvalResult("keypoint-detection", "camenv", error.data, error.metric, round(error.value, 2))
        for error in (record.errors if record else [])
    ]
    header = ModelCardData(
        license="apache-2.0",
        library_name="camenv",
        pipeline_tag="keypoint-detection",
        tags=["3d-human-pose", family],
        model_name=name,
        eval_results=results or None,
    )
    load = f"model = zoo.from_pretrained({json.dumps(name)})"
    sections = [
        f"---\n{header.to_yaml()}\n---",
        f"# {_text(name)}\n\n{card.summary}",
        f"## Use\n\n```python\nimport zoo\n\n{load}\n{card.example}\n```",
        f"## Training\n\n{_training(record) if record else 'These weights have no training record.'}",
        *([f"## Measured errors\n\n{card.metrics}\n\n{_errors(record)}"] if record and record.errors else []),
        f"## Limits\n\n{card.limits}",
        "## Licence\n\nApache-2.0. The training data keeps its own terms.",
    ]
    return "\n\n".join(sections) + "\n"


def _training(record: Record) -> str:
    facts = {
        "Recipe": record.recipe,
        "Data": record.data,
        "Credit": record.credit,
        "Steps": f"{record.steps:,}",
        "Time": f"{record.minutes:.1f} minutes on {record.hardware}",
        "Seed": str(record.seed),
        "Settings": ", ".join(f"{key} {value}" for key, value in record.settings.items()),
    }
    own = "\n".join(f"- {key}: {_text(value)}" for key, value in facts.items() if value)
    return (
        f"{own}\n\nIt started from weights that were trained thus:\n\n{_training(record.parent)}"
        if record.parent
        else own
    )


def _errors(record: Record) -> str:
    heading, *body = ([_text(cell) for cell in row] for row in pivot(record.errors))
    rows = [heading, ["---"] * len(heading), *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(words: str) -> str:
    """Somebody's words on one line, with nothing left that Markdown or HTML would act on."""
    return re.sub(r"([\\`*\[\]|~$#!]|\b_|_\b)", r"\\\1", html.escape(" ".join(words.split()), quote=False))
