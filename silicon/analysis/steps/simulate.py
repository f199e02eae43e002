"""Have a model answer as a survey's respondents."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from silicon.analysis.state import State, beside, names
from silicon.definitions import Schema
from silicon.errors import InputError
from silicon.models import open_model
from silicon.prompts.backstory import Backstory
from silicon.simulation.folder import Study, run, write_prompts
from silicon.simulation.plan import Condition, respondents
from silicon.survey import Data, Survey, SurveyOptions, read_survey


def simulate(
    data: Data | Survey,
    *,
    ask: str | Sequence[str],
    model: str,
    out: str | os.PathLike[str],
    given: str | Sequence[str] | None = None,
    backstory: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    method: str = "probabilities",
    draws: int = 1,
    temperature: float = 1.0,
    limit: int | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    dry_run: bool = False,
    **options: Unpack[SurveyOptions],
) -> pd.DataFrame:
    """Ask `model` the items in `ask`, as each respondent, and keep everything in the run folder `out`.

    Returns the long table of answers, with the manifest in `.attrs`; a dry run returns the prompts.
    """
    survey = read_survey(data, **options)
    items = [answers.item for answers in survey.answers(dict.fromkeys(map(survey.require, names(ask))))]
    if not items:
        raise InputError("Name at least one variable to --ask.")
    narrator = Backstory(survey, backstory, names(given))
    design = survey.design([*(item.name for item in items), *narrator.describe()["given"]])
    # A limited run spends nothing on people who have no weight, and so would count in no estimate.
    rows = respondents(survey, (design.weights > 0) | (limit is None), limit, seed)
    engine = open_model(model, base_url, concurrency)
    condition = Condition(narrator, engine, items, method=method, draws=draws, temperature=temperature)
    study, folder = Study(survey, rows, [condition], seed), Path(out)
    if dry_run:
        write_prompts(study, folder)
        return pd.read_json(folder / "prompts.jsonl", lines=True, dtype=False)
    manifest = run(study, folder)
    text = dict.fromkeys(["id", "item", "option", "value", "source"], str)
    answers = pd.read_csv(folder / "answers.csv", dtype=text, keep_default_na=False, na_values=[""])
    answers.attrs["manifest"] = manifest
    return answers


class Settings(Schema):
    ask: list[str]
    model: str | None = None
    given: list[str] = []
    backstory: str | None = None
    base_url: str | None = None
    method: str = "probabilities"
    draws: int = 1
    temperature: float = 1.0
    limit: int | None = None
    seed: int = 0


def perform(settings: Settings, state: State) -> None:
    chosen = settings.model_dump() | state.overrides
    chosen["backstory"] = beside(state.file, settings.backstory)
    if not chosen["model"]:
        raise InputError(f"The analysis '{state.file.stem}' names no model; choose one with --model.")
    folder = state.out if state.dry_run else state.out / "run"
    simulate(state.survey, out=folder, dry_run=state.dry_run, **chosen)
    state.synthetic.append(folder)
