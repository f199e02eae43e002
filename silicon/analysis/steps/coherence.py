"""Measure how closely each source's own answers go together."""

from silicon.analysis.lineup import Lineup
from silicon.analysis.state import State
from silicon.definitions import Schema
from silicon.evaluate.coherence import add_coherence


class Settings(Schema):
    pass


def perform(settings: Settings, state: State) -> None:
    if not state.dry_run:
        lineup = Lineup(state)
        add_coherence(lineup.out, lineup.closed, {each.name: each.answers for each in lineup.sources}, lineup.everybody)
        lineup.finish()
