"""Check whether the model's wrong answers copy labels from the opinions that it was told."""

from functools import partial

from silicon.analysis.lineup import Lineup, study_of
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.copying import add_copying
from silicon.evaluate.pooled import Pool
from silicon.prompts.opinions import Opinions
from silicon.simulation.plan import Condition


class Settings(Schema):
    pass


def perform(settings: Settings, state: State) -> None:
    conditions = study_of(state).conditions
    told = {
        each.name: each.narrator
        for each in conditions
        if isinstance(each.narrator, Opinions) and each.narrator.nearest != 0
    }
    if not told:
        raise invalid(state.file, state.key, "it needs a condition with `opinions`")
    if state.dry_run:
        return
    lineup = Lineup(state)
    sources = lineup.studied
    pools = {name: Pool(lineup.closed, each.answers) for name, each in sources.items()}
    for condition in (each for each in conditions if each.name in told):
        blind = [each for each in conditions if each.name not in told and each.model is condition.model]
        twin = max(blind, key=partial(_likeness, condition), default=None)
        control = (sources[twin.name].name, pools[twin.name]) if twin else None
        name = condition.name
        add_copying(lineup.out, sources[name].name, pools[name], told[name].labels, lineup.everybody, control)
    lineup.finish()


def _likeness(one: Condition, other: Condition) -> tuple[int, bool]:
    """The control is the same model without opinions: at the same other levels, and with the same attributes."""
    levels = len(one.about["grid"].items() & other.about["grid"].items())
    return levels, one.narrator.describe()["given"] == other.narrator.describe()["given"]
