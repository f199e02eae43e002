"""Estimate a survey experiment's effect on the model, and on the humans where the survey ran it too."""

from collections.abc import Iterator

from silicon.analysis.lineup import Lineup, neighbours, study_of
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.evaluate.effects import add_effect, same_people
from silicon.survey import Item
from silicon.survey.answers import codes_agree


class Settings(Schema):
    axis: str = "arm"  # of the grid; its first level is the control


def perform(settings: Settings, state: State) -> None:
    trials = list(_trials(settings.axis, state))
    if not trials:
        raise invalid(state.file, state.key, f"it needs a [simulate.grid.{settings.axis}] with two or more arms")
    if state.dry_run:
        return
    lineup = Lineup(state)
    sources, paired = lineup.studied, []
    for source, versus, treated, control in trials:
        human = lineup.humans[treated], lineup.humans[control]
        split = treated != control and all(each.valid.any() for each in human)
        synthetic = sources[source].answers[treated], sources[versus].answers[control]
        names = sources[source].name, sources[versus].name
        add_effect(lineup.out, *names, synthetic, human if split else None, lineup.everybody)
        paired.append(same_people(synthetic))
    lineup.finish(arms_paired=all(paired))


def _trials(axis: str, state: State) -> Iterator[tuple[str, str, str, str]]:
    """Each arm and its control, with their items. The arms' items go together in the order that they are asked."""
    conditions = {each.name: each for each in study_of(state).conditions}
    levels = {name: each.about.get("grid", {}) for name, each in conditions.items()}
    first = next(iter(levels.values())).get(axis)
    for source, versus, differing in neighbours(levels):
        if differing == axis and levels[versus][axis] == first:
            arms = conditions[source].items, conditions[versus].items
            if len(arms[0]) != len(arms[1]) or not all(map(_comparable, *arms)):
                needs = "as many closed items, with the same codes for the same answers, in the same order"
                raise invalid(state.file, state.key, f"the arms '{source}' and '{versus}' must ask {needs}")
            yield from ((source, versus, one.name, other.name) for one, other in zip(*arms, strict=True))


def _comparable(one: Item, other: Item) -> bool:
    """Options go together by their codes. An arm may reword one, but not give it another option's words."""
    if not (one.categorical and other.categorical):
        return one.kind == other.kind == "numeric"
    ours, theirs = ({code: label.casefold() for code, label in each.options.items()} for each in (one, other))
    return one.scale == other.scale and codes_agree(ours, theirs)
