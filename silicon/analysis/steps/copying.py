"""Check whether the model's wrong answers copy labels from the opinions that it was told."""

from silicon.analysis.lineup import Lineup, study_of
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.copying import add_copying
from silicon.evaluate.pooled import Pool
from silicon.prompts.opinions import Opinions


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
    sources = dict(zip((each.name for each in conditions), lineup.sources[-len(conditions) :], strict=True))
    for condition in (each for each in conditions if each.name in told):
        source = sources[condition.name]
        # The control is the same model without opinions, and if there is one, with the same attributes.
        blind = [sources[each.name] for each in conditions if each.name not in told and each.model is condition.model]
        twin = max(blind, key=lambda each: each.condition["given"] == source.condition["given"], default=None)
        control = (twin.name, Pool(lineup.closed, twin.answers)) if twin else None
        pool = Pool(lineup.closed, source.answers)
        add_copying(lineup.out, source.name, pool, told[condition.name].labels, lineup.everybody, control)
    lineup.finish()
