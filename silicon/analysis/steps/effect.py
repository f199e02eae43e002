"""Estimate a survey experiment's effect on the model, and on the humans where the survey ran it too."""

from collections.abc import Iterator

from silicon.analysis.lineup import Lineup, neighbours, study_of
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.effects import add_effect


class Settings(Schema):
    axis: str = "arm"  # of the grid; its first level is the control


def perform(settings: Settings, state: State) -> None:
    trials = list(_trials(settings.axis, state))
    if not trials:
        raise invalid(state.file, state.key, f"it needs a [simulate.grid.{settings.axis}] with two or more arms")
    if state.dry_run:
        return
    lineup = Lineup(state)
    answers = {each.name: each.answers for each in lineup.sources}
    for source, versus, treated, control in trials:
        human = lineup.humans[treated], lineup.humans[control]
        split = treated != control and all(each.valid.any() for each in human)
        synthetic = answers[source][treated], answers[versus][control]
        add_effect(lineup.out, source, versus, synthetic, human if split else None, lineup.everybody)
    lineup.finish(
        assigned=not all(each.only[item.name].all() for each in study_of(state).conditions for item in each.items)
    )


def _trials(axis: str, state: State) -> Iterator[tuple[str, str, str, str]]:
    """Each arm and its control, with their items. The arms' items go together in the order that they are asked."""
    conditions = {each.name: each for each in study_of(state).conditions}
    levels = {name: each.about.get("grid", {}) for name, each in conditions.items()}
    first = next(iter(levels.values())).get(axis)
    for source, versus, differing in neighbours(levels):
        if differing == axis and levels[versus][axis] == first:
            arms = conditions[source].items, conditions[versus].items
            shapes = [
                [(each.categorical and set(each.options), each.scale, each.kind == "text") for each in arm]
                for arm in arms
            ]
            if shapes[0] != shapes[1] or any(text for *_, text in shapes[0]):
                problem = (
                    f"the arms '{source}' and '{versus}' must ask as many closed items, with the same codes and order"
                )
                raise invalid(state.file, state.key, problem)
            yield from ((source, versus, one.name, other.name) for one, other in zip(*arms, strict=True))
