"""Items in an analysis file's own words, and the check that those words reach the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from silicon.analysis.grid import Cell, Wording
from silicon.errors import InputError, preview, unknown
from silicon.prompts.question import asking
from silicon.simulation.plan import Condition
from silicon.survey import Item, Survey


def worded(survey: Survey, items: Sequence[Item], wordings: Mapping[str, Wording]) -> list[Item]:
    """The items with the wording for "*", and then each with its own."""
    own = {survey.require(name): each for name, each in wordings.items() if name != "*"}
    if strays := own.keys() - {item.name for item in items}:
        raise InputError(f"{preview(strays)} is not asked, so it cannot be worded.")
    return [_reworded(_reworded(item, wordings.get("*")), own.get(item.name)) for item in items]


def check_seen(survey: Survey, cells: Sequence[Cell], conditions: Sequence[Condition]) -> None:
    """Refuse a wording that changes no prompt, since the report would say that the wording does not matter."""
    first: dict[str, Condition] = {}
    for cell, condition in zip(cells, conditions, strict=True):
        shown = [forms[0].question for forms in condition.forms]
        prompts = [(each.text, each.opening, each.spellings) for each in shown]
        twin = first.setdefault(repr((cell.way.model_dump(exclude={"wording"}), prompts)), condition)
        with cell.blaming("wording"):
            for item, opening in ((each.item, each.opening) for each in shown):
                plain = survey[item.name].item
                if item.stem not in (plain.stem, opening) and item.question == plain.question:
                    raise InputError(
                        f"{cell.way.model} is asked the question here and never sees the `stem` of {item.name}; "
                        "give the wording a `question` too."
                    )
            if twin.items != condition.items:
                raise InputError(
                    f"'{twin.name}' and '{condition.name}' give this model the same prompts. A base model sees only "
                    "the `stem`, and a service only the `question`, so vary both."
                )


def _reworded(item: Item, wording: Wording | None) -> Item:
    if wording is None:
        return item
    if strays := {*wording.options, *wording.spellings} - set(item.options):
        raise unknown(f"{item.name} has no option '{min(strays)}'", min(strays), item.options)
    question = item.question if wording.question is None else wording.question.replace("{}", asking(item))
    # A stem stands in for the question, so the item's own would hide the new wording.
    stem = wording.stem if wording.stem is not None else "" if wording.question else item.stem
    spellings = {code: ways for code, ways in item.spellings.items() if code not in wording.options} | wording.spellings
    return replace(item, question=question, stem=stem, options=item.options | wording.options, spellings=spellings)
