"""Describe pairs of real people: those with the same demographics, and those with the same opinions."""

import numpy as np
import pandas as pd
from pydantic import Field

from silicon.analysis.inputs import new_result, replicates_of
from silicon.analysis.lineup import asked_items
from silicon.analysis.splitting import opinion_questions
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.pairs import Pairs
from silicon.stats.replicates import seeded_order
from silicon.survey import Answers, Survey

STRANGERS = 250  # people in a random group, whose pairs stand for all pairs


class Settings(Schema):
    same: list[str] = Field(min_length=1)
    differ: str
    questions: list[str] = []  # by default those that were asked, or else all of the survey's opinions
    agree: float = Field(default=0.7, gt=0, le=1)
    least_questions: int = Field(default=10, ge=1)


def perform(settings: Settings, state: State) -> None:
    survey = state.survey
    same = _each_once(survey, [name for name in settings.same if name.casefold() not in state.lacking])
    trait = survey[settings.differ]
    named = settings.questions or [item.name for item in asked_items(state)]
    questions = _each_once(survey, named) or opinion_questions(survey)
    # People with the same demographics would agree on those, whatever their opinions.
    profile = [each.item for each in [*same, trait]]
    questions = [each for each in questions if each.item.categorical and not any(map(each.item.reveals, profile))]
    if not questions or not same:
        raise invalid(state.file, state.key, "it needs questions with options, and a variable in `same`")
    if state.dry_run:
        return
    items = [each.item for each in [*same, trait, *questions]]
    design = state.design(items)
    replicates, out = replicates_of(design, survey), Estimates()
    people = replicates.domain(design.weights > 0)
    pairs = Pairs(questions, people, settings.least_questions)
    known = np.all([each.valid for each in same], axis=0)
    cells = np.where(known, pd.MultiIndex.from_arrays([each.codes() for each in same]).factorize()[0], -1)
    strangers = np.where(known, seeded_order(survey.ids).argsort() // STRANGERS, -1)
    for term, each in {"same demographics": cells, "any two": strangers}.items():
        pairs.add_alike(out, each, term)
    pairs.add_differing(out, trait, settings.agree)
    result = new_result(out.table(), survey, [], design, replicates, items)
    del result.about["sources"]
    found = {"same": [each.item.name for each in same], "questions": len(questions)}
    result.about["pairs"] = settings.model_dump() | found
    state.results.append(result)


def _each_once(survey: Survey, names: list[str]) -> list[Answers]:
    return survey.answers(dict.fromkeys(map(survey.require, names)))
