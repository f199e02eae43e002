"""Measure how closely each source's own answers go together."""

from silicon.analysis.judging import Judging
from silicon.analysis.state import State
from silicon.definitions import Schema
from silicon.evaluate.coherence import add_coherence


class Settings(Schema):
    pass


def perform(settings: Settings, state: State) -> None:
    if not state.dry_run:
        judging = Judging(state)
        add_coherence(
            judging.out, judging.closed, {each.name: each.answers for each in judging.sources}, judging.everybody
        )
        judging.finish()
