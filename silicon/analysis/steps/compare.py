"""Judge synthetic answers against the humans'."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from silicon.analysis.state import State, names
from silicon.definitions import Schema
from silicon.errors import InputError
from silicon.evaluate.comparison import estimate_all, same_options
from silicon.report import Result, Variable
from silicon.stats.replicates import Replicates, jackknife
from silicon.survey import Data, Design, Item, Source, Survey, SurveyOptions, read_sources, read_survey
from silicon.survey.synthetic import read_manifest


def compare(
    human: Data | Survey,
    *synthetic: Data,
    items: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    given: str | Sequence[str] | None = None,
    complete_cases: bool = False,
    out: str | os.PathLike[str] | None = None,
    report: bool = True,
    **options: Unpack[SurveyOptions],
) -> Result:
    """Compare run folders or tables of answers with the survey, and write the results to `out` if it is given."""
    survey, sources = read_both(human, synthetic, names(items), options)
    told = names(given) or [name for source in sources for name in source.condition.get("given", [])]
    asked = survey.answers(dict.fromkeys(name for source in sources for name in source.answers))
    humans = [answers for answers in asked if answers.item.kind != "text"]
    if not humans:
        raise InputError("These answers are all free text, which `compare` cannot judge.")
    groups, attributes = survey.answers(names(by)), survey.answers(names(told))
    design = survey.design(answers.item.name for answers in [*humans, *groups, *attributes])
    replicates = jackknife(design.weights, survey.ids, design.strata, design.psus)
    estimates = estimate_all(humans, sources, replicates, groups, attributes, complete_cases)
    described = [*attributes, *groups, *(same_options(answers, sources)["human"] for answers in humans)]
    result = new_result(estimates, survey, sources, design, replicates, [answers.item for answers in described])
    result.about.update(given=[answers.item.name for answers in attributes], complete_cases=complete_cases)
    result.examples.extend(example for data in synthetic for example in _examples(data))
    return result.save(out, report=report) if out else result


def read_both(
    human: Data | Survey, synthetic: Sequence[Data], items: Sequence[str], options: SurveyOptions
) -> tuple[Survey, list[Source]]:
    """The survey, and the synthetic sources lined up with it by the id that their runs used."""
    if not synthetic:
        raise InputError("Name at least one run folder or table of synthetic answers.")
    run_ids = [manifest["data"]["id"] for manifest in map(read_manifest, synthetic) if manifest]
    options["id"] = options.get("id") or next(iter(run_ids), None)
    survey = read_survey(human, **options)
    return survey, read_sources(synthetic, survey, items)


def new_result(
    estimates: pd.DataFrame,
    survey: Survey,
    sources: Sequence[Source],
    design: Design,
    replicates: Replicates,
    items: Sequence[Item],
) -> Result:
    """Estimates with all that a report needs to say about where they came from."""
    notes = [note for source in sources for note in source.notes]
    if "weight" not in design.variables:
        notes.append("The estimates are unweighted. If the survey has a weight, name it with --weight.")
    if lonely := replicates.lonely_strata:
        notes.append(f"Stratum {', '.join(lonely)} has one PSU, which is set against the whole sample: this errs wide.")
    about = {
        "data": survey.describe(),
        "design": design.variables | {"variance": replicates.method},
        "sources": {source.name: source.condition | {"date": source.manifest.get("date")} for source in sources},
    }
    variables = {
        item.name: Variable(item.label or item.name, item.question, item.kind, item.options, item.scale)
        for item in items
    }
    return Result(estimates, variables, about, list(dict.fromkeys(notes)))


def _examples(data: Data) -> list[dict[str, Any]]:
    path = None if isinstance(data, pd.DataFrame) else Path(data) / "examples.json"
    return json.loads(path.read_text(encoding="utf-8")) if path and path.is_file() else []


class Settings(Schema):
    items: list[str] = []
    by: list[str] = []
    given: list[str] = []
    complete_cases: bool = False


def perform(settings: Settings, state: State) -> None:
    if not state.dry_run:
        state.results.append(compare(state.survey, *state.synthetic, **settings.model_dump()))
