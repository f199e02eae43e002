"""A run's answers.csv, manifest and examples, written from its store."""

import csv
import json
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from silicon import __version__
from silicon.simulation.answers import COLUMNS, rows
from silicon.simulation.plan import Study
from silicon.simulation.store import Store
from silicon.simulation.tally import date, new_tallies
from silicon.survey import Survey
from silicon.survey.synthetic_runs import RUN_FORMAT


class _NothingYet(Exception):
    """No reply is stored for this study, so an earlier one's answers stay until there is."""


class Writer:
    """Writes in the plan's order. While calls are under way it can follow them, so that little is left at the end."""

    def __init__(self, study: Study, store: Store, folder: Path) -> None:
        self.study, self.tallies = study, new_tallies(study, store)
        self.manifest: dict[str, Any] = {}
        self._following = True
        self._steps = self._write(store, folder)

    def follow(self) -> None:
        """Go on a little, but not past a reply that may still come. Two steps a reply are enough to catch up."""
        next(self._steps, None)
        next(self._steps, None)

    def finish(self) -> "Writer":
        self._following = False
        for _ in self._steps:
            pass
        return self

    def close(self) -> None:
        """Leave the folder as it was, unless this has finished."""
        self._steps.close()

    def _write(self, store: Store, folder: Path) -> Generator[None]:
        # All three are drafted before any replaces its old file, so that a full disk leaves them in agreement.
        with (
            suppress(_NothingYet),
            replacing(folder / "manifest.json") as manifest_file,
            replacing(folder / "examples.json") as examples_file,
            replacing(folder / "answers.csv") as answers_file,
        ):
            answers = csv.writer(answers_file)
            answers.writerow(COLUMNS)
            for tally in self.tallies:
                for call, key in tally.calls(self.study, store):
                    while not (stored := store.get(key)) and self._following:
                        yield
                    answers.writerows(rows(call, tally.condition.name, tally.count(call, key, stored)))
                    yield
            while self._following:
                yield
            self.manifest = json.loads(json.dumps(self._manifest()))
            examples = [example for tally in self.tallies for example in tally.examples.values()]
            for file, content in ((manifest_file, self.manifest), (examples_file, examples)):
                file.write(json.dumps(content, indent=2, ensure_ascii=False))
                file.flush()
            begun = self.manifest["complete"] or any(tally.stored for tally in self.tallies)
            if not begun and (folder / "answers.csv").exists():
                raise _NothingYet

    def _manifest(self) -> dict[str, Any]:
        return manifest_head(self.study.survey, len(self.study.rows), max(tally.last for tally in self.tallies)) | {
            "seed": self.study.seed,
            "complete": not any(tally.gaps for tally in self.tallies),
            "conditions": {tally.condition.name: tally.describe() for tally in self.tallies},
        }


def manifest_head(survey: Survey, respondents: int, last_reply: float = 0) -> dict[str, Any]:
    """What every run's manifest starts with."""
    return {
        "format": RUN_FORMAT,
        "silicon": __version__,
        "date": date(last_reply or time.time()),
        "data": survey.describe(),
        "respondents": respondents,
    }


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
