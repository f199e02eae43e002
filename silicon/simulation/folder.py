"""Filling a run folder. Running again makes only the calls whose replies are not in it."""

import csv
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from silicon import __version__
from silicon.errors import InputError, RunError, preview
from silicon.simulation import batches
from silicon.simulation.answers import COLUMNS, rows
from silicon.simulation.fetch import fetch, services
from silicon.simulation.plan import Study
from silicon.simulation.spending import Terms
from silicon.simulation.store import Store, open_store
from silicon.simulation.tally import EXAMPLES, Tally, date, readable
from silicon.survey.synthetic import RUN_FORMAT


def run(study: Study, folder: Path, terms: Terms | None = None) -> dict[str, Any]:
    """Get the replies that are missing, write answers.csv and the manifest, and return the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    with open_store(folder) as store:
        for model in services(study.conditions):
            model.recall(store.recall(model.named))
            store.remember(model.named, model.facts())
            batches.collect(model, store)
        # Written before any call too, so that even a killed run leaves a folder that says what it lacks.
        tallies, manifest = _write_answers(study, store, folder)
        if manifest["complete"]:
            return manifest
        cause = ""
        try:
            fetch(study, tallies, store, terms or Terms())
        except RunError as error:
            cause = str(error)
        except (InputError, KeyboardInterrupt):
            _write_answers(study, store, folder)
            raise
        tallies, manifest = _write_answers(study, store, folder)
        if not manifest["complete"]:
            raise RunError(_shortfall(study, tallies, store, cause))
        return manifest


def write_prompts(study: Study, folder: Path, terms: Terms | None = None, begun: Path | None = None) -> dict[str, Any]:
    """The dry run: write every prompt, contact nothing, and write and return what the run would take.

    `begun` is the run's own folder, if that is not `folder`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tallies, seen = [Tally(condition) for condition in study.conditions], set[bytes]()
    examples: dict[tuple[str, str], str] = {}
    with open_store(begun or folder, create=False) as store, replacing(folder / "prompts.jsonl") as file:
        seen |= batches.waiting(store)
        for model in services(study.conditions):
            model.recall(store.recall(model.named), look=False)
        for tally in tallies:
            for call, _ in tally.count(study, store, seen):
                if call.draw in (None, 1):
                    line = {"id": call.id, "item": call.question.item.name, "source": tally.condition.name}
                    shown = tally.condition.model.show(call.request)
                    file.write(json.dumps(line | shown, ensure_ascii=False) + "\n")
                    if len(examples) < 2:
                        examples.setdefault((line["source"], line["item"]), readable(shown))
    forecast = {
        "answers": sum(tally.statuses.total() for tally in tallies),
        "calls": sum(len(tally.missing) for tally in tallies),
        "stored": sum(tally.stored for tally in tallies),
        "tokens": {
            "input": sum(tally.expected_in for tally in tallies),
            "output": sum(tally.expected_out for tally in tallies),
        },
        "cost": (terms or Terms()).expected_cost(tallies),
        "examples": list(examples.values()),
    }
    with replacing(folder / "forecast.json") as file:
        json.dump(forecast, file, indent=2, ensure_ascii=False)
    return forecast


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file whole or not at all."""
    draft = path.with_name(path.name + ".part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class _NothingYet(Exception):
    """No reply is stored for this study, so an earlier one's answers stay until there is."""


def _write_answers(study: Study, store: Store, folder: Path) -> tuple[list[Tally], dict[str, Any]]:
    shown = max(EXAMPLES // len(study.conditions), 1)
    tallies, seen = [Tally(condition, shown) for condition in study.conditions], batches.waiting(store)
    # All three are drafted before any replaces its old file, so that a full disk leaves them in agreement.
    with (
        suppress(_NothingYet),
        replacing(folder / "manifest.json") as manifest_file,
        replacing(folder / "examples.json") as examples_file,
        replacing(folder / "answers.csv") as answers_file,
    ):
        writer = csv.writer(answers_file)
        writer.writerow(COLUMNS)
        for tally in tallies:
            for call, outcome in tally.count(study, store, seen):
                writer.writerows(rows(call, tally.condition.name, outcome))
        manifest = _manifest(study, tallies)
        examples = [example for tally in tallies for example in tally.examples.values()]
        for file, content in ((manifest_file, manifest), (examples_file, examples)):
            file.write(json.dumps(content, indent=2, ensure_ascii=False))
            file.flush()
        if (folder / "answers.csv").exists() and not any(tally.stored for tally in tallies):
            raise _NothingYet
    return tallies, json.loads(json.dumps(manifest))


def _manifest(study: Study, tallies: Sequence[Tally]) -> dict[str, Any]:
    return {
        "format": RUN_FORMAT,
        "silicon": __version__,
        "date": date(max(tally.last for tally in tallies) or time.time()),
        "data": study.survey.describe(),
        "respondents": len(study.rows),
        "seed": study.seed,
        "complete": not any(tally.gaps for tally in tallies),
        "conditions": {tally.condition.name: tally.describe() for tally in tallies},
    }


def _shortfall(study: Study, tallies: Sequence[Tally], store: Store, cause: str) -> str:
    gaps = sum((tally.gaps for tally in tallies), Counter[str]())
    failures = sum((model.failures for model in services(study.conditions)), Counter[str]())
    in_batches = len(batches.waiting(store))
    sentences = [
        cause,
        *(reason for reason, _ in failures.most_common(2)),
        f"{gaps.total():,} of {sum(tally.statuses.total() for tally in tallies):,} answers are missing "
        f"({preview(f'{item}: {count:,}' for item, count in gaps.items())}).",
        f"{in_batches:,} calls are waiting in a batch, for up to a day; the same command collects them."
        if in_batches
        else "Replies so far are kept, and running again resumes.",
    ]
    return " ".join(filter(None, sentences))
