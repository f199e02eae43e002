"""The main comparison again, on the respondents who have every answer."""

from silicon.analysis.state import State
from silicon.analysis.steps.compare import compare
from silicon.definitions import Schema, invalid
from silicon.errors import InputError
from silicon.report import Result

KEPT = [
    "share",
    "mean",
    "mean_diff",
    "total_variation",
    "cramers_v",
    "cramers_v_cross",
    "cramers_v_gap",
    "cramers_v_gap_abs",
]


class Settings(Schema):
    pass


def perform(settings: Settings, state: State) -> None:
    if state.dry_run:
        return
    first = next((each for each in state.results if "bins" in each.about), None)
    if not first or first.about["complete_cases"]:
        raise invalid(state.file, state.key, "it needs a [compare] table on all cases before it")
    first.about.update(complete_too=True, own_opening=True)
    try:
        again = compare(
            state.survey, *state.synthetic, items=first.about["items"], bins=first.about["bins"], complete_cases=True
        )
    except InputError:  # the same comparison has just worked on all cases
        state.notes.append("Nobody has a valid human and a usable synthetic answer to every item: no complete cases.")
        return
    rows = again.select(metric=KEPT, group="")
    state.results.append(Result(rows.assign(metric=rows["metric"] + "_complete"), {}, {}))
