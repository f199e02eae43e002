"""Which of an item's options a text names."""

import re
from collections.abc import Mapping, Sequence
from unicodedata import normalize

from silicon.survey.answers import Item, number


class Words:
    """`written` has the texts that stand for each option in a file without codes."""

    def __init__(self, item: Item, written: Mapping[str, Sequence[str]]) -> None:
        self._options: dict[str, set[str]] = {}
        truth = {"0": ("false",), "1": ("true",)} if set(item.options) <= {"0", "1"} else {}
        for option, label in item.options.items():
            others = (word for each in (item.spellings, written, truth) for word in each.get(option, ()))
            for word in (option, label, f"{option}. {label}", *others):
                for spelling in (word.casefold(), _key(word)):
                    self._options.setdefault(spelling, set()).add(option)

    def option(self, text: str) -> str | None:
        """In any letter case, or failing that with any punctuation. None if the text fits several."""
        found = self._options.get(text.casefold()) or self._options.get(_key(text), set())
        return next(iter(found)) if len(found) == 1 and loose(text) else None


def loose(text: str) -> str:
    """A label without the letter case, spacing and punctuation that people vary."""
    return re.sub(r"[^\w<>+$%]", "", normalize("NFKC", text).casefold()) if number(text) is None else text


def _key(text: str) -> str:
    """Marked, so that the number 1829 does not pass for the label "18-29"."""
    return text if number(text) is not None else f"~{loose(text)}"
