"""Filling a run folder. Running again makes only the calls whose replies are not in it."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from silicon import __version__
from silicon.errors import RunError
from silicon.models import Reply, Request
from silicon.simulation.answers import COLUMNS, answer_rows
from silicon.simulation.plan import Call, Condition, calls
from silicon.simulation.store import Store, key
from silicon.survey import Survey
from silicon.survey.synthetic import RUN_FORMAT

EXAMPLES = 6  # prompts per condition that the report shows


@dataclass(frozen=True)
class Study:
    survey: Survey
    rows: np.ndarray
    conditions: Sequence[Condition]
    seed: int = 0

    def calls(self, condition: Condition) -> Iterator[Call]:
        return calls(self.survey, self.rows, condition, self.seed)


def write_prompts(study: Study, folder: Path) -> None:
    """The dry run: every prompt, and no call."""
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "prompts.jsonl") as file:
        for condition in study.conditions:
            for call in study.calls(condition):
                if call.draw in (None, 1):
                    line = {"id": call.id, "item": call.item.name, "source": condition.name}
                    file.write(json.dumps(line | condition.model.show(call.request), ensure_ascii=False) + "\n")


def run(study: Study, folder: Path) -> dict[str, Any]:
    """Get the replies that are missing, write answers.csv and the manifest, and return the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Store(folder / "replies.sqlite")) as store:
        try:
            for condition in study.conditions:
                _fetch(study, condition, store)
        except RunError:
            _write_answers(study, store, folder)  # what did arrive is usable, and the rest is marked as missing
            raise
        return _write_answers(study, store, folder)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file whole or not at all."""
    draft = path.with_name(path.name + ".part")
    with draft.open("w", encoding="utf-8", newline="") as file:
        yield file
    draft.replace(path)


def _fetch(study: Study, condition: Condition, store: Store) -> None:
    model = condition.model
    missing = {key(model, call.request) for call in study.calls(condition) if not store.get(model, call.request)}
    if not missing:
        return

    def requests() -> Iterator[Request]:
        for call in study.calls(condition):
            if (this := key(model, call.request)) in missing:
                missing.remove(this)
                yield call.request

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not (console.is_terminal or console.is_jupyter)) as progress:
        task = progress.add_task("Asking", total=len(missing))

        def deliver(request: Request, reply: Reply) -> None:
            store.put(model, request, reply)
            progress.advance(task)

        model.answer(requests(), deliver)


def _write_answers(study: Study, store: Store, folder: Path) -> dict[str, Any]:
    conditions, examples = {}, []
    with replacing(folder / "answers.csv") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for condition in study.conditions:
            statuses: Counter[str] = Counter()
            tokens = Counter(input=0, output=0)
            masses, shown = [], set[str]()
            for call in study.calls(condition):
                reply = store.get(condition.model, call.request)
                rows = answer_rows(call, reply)
                writer.writerows(row | {"source": condition.name} for row in rows)
                statuses[rows[0]["status"]] += 1
                if reply:
                    tokens.update(input=reply.input_tokens, output=reply.output_tokens)
                    masses += [sum(reply.mass)] if reply.mass else []
                    if call.item.name not in shown and len(shown) < EXAMPLES:
                        shown.add(call.item.name)
                        examples.append(_example(condition, call, reply))
            outcome = {"statuses": statuses, "tokens": tokens, "mean_mass": float(np.mean(masses)) if masses else None}
            conditions[condition.name] = condition.describe() | outcome
    manifest = {
        "format": RUN_FORMAT,
        "silicon": __version__,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "data": study.survey.describe(),
        "respondents": len(study.rows),
        "seed": study.seed,
        "conditions": conditions,
    }
    for name, content in {"manifest.json": manifest, "examples.json": examples}.items():
        with replacing(folder / name) as file:
            json.dump(content, file, indent=2, ensure_ascii=False)
    return manifest


def _example(condition: Condition, call: Call, reply: Reply) -> dict[str, Any]:
    shown = condition.model.show(call.request)
    prompt = shown.get("prompt") or "\n\n".join(f"[{each['role']}]\n{each['content']}" for each in shown["messages"])
    labels = [call.item.options[option] for option in call.prompt.spellings]
    scores = "\n".join(f"{mass:6.1%}  {label}" for label, mass in zip(labels, reply.mass or [], strict=False))
    return {"source": condition.name, "item": call.item.name, "prompt": prompt, "reply": scores or reply.text}
