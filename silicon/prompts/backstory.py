"""A respondent's row as a backstory."""

import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from silicon.prompts.reading import mask_contacts
from silicon.prompts.style import Style
from silicon.survey import Item, Survey


class Narrator(Protocol):
    """Whatever tells a model who it is."""

    introduction: str  # what a chat message says before the backstory

    def tell(self, row: int, item: Item) -> str | None:
        """What the model learns about this respondent before this item. None if they are not to be asked it."""

    def describe(self) -> dict[str, Any]:
        """Its entry in the manifest. `given` lists the survey's variables that it draws on."""


def usual_attributes(survey: Survey, template: str | os.PathLike[str] | None) -> list[str]:
    """What a backstory tells where the user names nothing."""
    if not template:
        return []
    if not (style := Style(template)).for_any_survey:
        return list(style.given)
    return [each.item.name for each in survey.answers(filter(survey.find, style.given)) if each.valid.any()]


class Backstory:
    """A line per attribute. A missing answer has none, and neither has anything that reveals the item.

    `given` is by default the template's own list. `allow` names, by item, what is told although it is related to it.
    """

    def __init__(
        self,
        survey: Survey,
        template: str | os.PathLike[str] | None = None,
        given: Sequence[str] | None = None,
        allow: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.style, self._allow = Style(template), allow or {}
        self.introduction = self.style.introduction
        given = usual_attributes(survey, template) if given is None else given
        self._attributes: list[tuple[Item, np.ndarray]] = []
        for answers in survey.answers(dict.fromkeys(map(survey.require, given))):
            codes = answers.codes()
            shown = mask_contacts if _is_free_text(answers.item, codes) else str
            lines = {code: self.style.line(answers.item, shown(code)) for code in set(codes)}
            self._attributes.append((answers.item, np.array([lines[code] for code in codes], dtype=object)))
        self._several_waves = len({item.wave for item, _ in self._attributes} - {None}) > 1
        if self._several_waves:
            self._attributes.sort(key=lambda pair: pair[0].wave or 0)
        self._allowed: dict[tuple[str, frozenset[str]], list[tuple[Item, np.ndarray]]] = {}

    def tell(self, row: int, item: Item) -> str:
        if (key := (item.name, item.columns)) not in self._allowed:
            allowed = set(self._allow.get(item.name, ())) - {item.name}
            self._allowed[key] = [
                (a, lines) for a, lines in self._attributes if a.name in allowed or not a.reveals(item)
            ]
        if not self._several_waves:
            return self.style.join(lines[row] for _, lines in self._allowed[key])
        waves = groupby((pair for pair in self._allowed[key] if pair[1][row]), lambda pair: pair[0].wave)
        told = ([f"Survey wave {wave}:" if wave else "", *(lines[row] for _, lines in pairs)] for wave, pairs in waves)
        return "\n".join(map(self.style.join, told))

    def describe(self) -> dict[str, Any]:
        described = {"backstory": self.style.name, "given": [item.name for item, _ in self._attributes]}
        return described | ({"allow": self._allow} if self._allow else {})


def _is_free_text(item: Item, codes: np.ndarray) -> bool:
    """In a small file, free text passes for a list of options: most of them one person's."""
    unlisted = item.kind == "nominal" and not item.coded
    return item.kind == "text" or (unlisted and 2 * len(item.options) > int(np.count_nonzero(codes)))
