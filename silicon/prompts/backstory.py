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
        if given is None:
            given = self.style.given if template else ()
            if self.style.for_any_survey:
                given = [each.item.name for each in survey.answers(filter(survey.find, given)) if each.valid.any()]
        self._attributes: list[tuple[Item, np.ndarray]] = []
        for answers in survey.answers(dict.fromkeys(map(survey.require, given))):
            codes = answers.codes()
            shown = mask_contacts if answers.item.kind == "text" else str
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
