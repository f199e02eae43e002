"""Describe pairs of real people: those with the same demographics, and those with the same opinions."""

import numpy as np
import pandas as pd
from pydantic import Field

from silicon.analysis.conditions import opinion_questions
from silicon.analysis.inputs import new_result, replicates_of
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.pairs import Pairs
from silicon.stats.replicates import seeded_order

STRANGERS = 250  # people in a random group, whose pairs stand for all pairs


class Settings(Schema):
    same: list[str] = Field(min_length=1)
    differ: str
    questions: list[str] = []  # by default those that were asked, or else all of the survey's opinions
    agree: float = Field(default=0.7, gt=0, le=1)
    least_questions: int = Field(default=10, ge=1)


def perform(settings: Settings, state: State) -> None:
    survey = state.survey
    same = survey.answers(name for name in settings.same if name.casefold() not in state.lacking)
    trait = survey[settings.differ]
    asked = [item.name for item in state.study.conditions[0].items] if state.study else []
    questions = survey.answers(settings.questions or asked) or opinion_questions(survey)
    questions = [each for each in questions if each.item.categorical and not each.item.reveals(trait.item)]
    if not questions or not same:
        raise invalid(state.file, state.key, "it needs questions with options, and a variable in `same`")
    if state.dry_run:
        return
    items = [each.item for each in [*same, trait, *questions]]
    design = survey.design(item.name for item in items)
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
    result.about["pairs"] = settings.model_dump() | {
        "same": [each.item.name for each in same],
        "questions": len(questions),
    }
    state.results.append(result)
