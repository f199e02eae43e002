"""Judge predictions of a panel's later wave against what each person said before."""

from silicon.analysis.lineup import Lineup
from silicon.analysis.state import State
from silicon.definitions import Schema
from silicon.evaluate.change import add_change
from silicon.prompts.record import earlier
from silicon.stats.replicates import seeded_order


class Settings(Schema):
    pass


def perform(settings: Settings, state: State) -> None:
    if state.dry_run:
        return
    lineup, order = Lineup(state), seeded_order(state.survey.ids)
    for human in lineup.closed:
        sources = {
            each.name: each.answers[name] for each in lineup.sources if (name := human.item.name) in each.answers
        }
        add_change(lineup.out, human, earlier(state.survey, human.item), sources, lineup.everybody, order)
    lineup.finish()
