"""The calls that a study needs, as a stream."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from silicon.errors import InputError, unknown
from silicon.models import Model, Request
from silicon.prompts.backstory import Narrator
from silicon.prompts.question import Prompt, ask
from silicon.survey import Item, Survey

METHODS = ("probabilities", "sample")


@dataclass(frozen=True)
class Condition:
    """A backstory, a model and a way of asking. Its name is the `source` of its answers."""

    narrator: Narrator
    model: Model
    items: Sequence[Item]
    name: str = "synthetic"
    method: str = "probabilities"
    draws: int = 1
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown(f"There is no method '{self.method}'", self.method, METHODS)
        if self.draws < 1 or self.temperature < 0:
            raise InputError("--draws must be at least 1 and --temperature at least 0.")
        if all(map(self.scores, self.items)) and (self.draws, self.temperature) != (1, 1):
            raise InputError("--draws and --temperature apply to drawn answers; add --method sample.")

    def scores(self, item: Item) -> bool:
        """Whether the item's answer is read from probabilities. Numbers and texts are always drawn."""
        return self.method == "probabilities" and item.categorical

    def describe(self) -> dict[str, Any]:
        wording = {
            item.name: {"question": item.question, "stem": item.stem, "options": item.options} for item in self.items
        }
        settings = {"method": self.method, "draws": self.draws, "temperature": self.temperature}
        return {"model": self.model.identity, **settings, **self.narrator.describe(), "wording": wording}


@dataclass(frozen=True)
class Call:
    id: str
    item: Item
    draw: int | None
    prompt: Prompt
    request: Request


def respondents(survey: Survey, eligible: np.ndarray, limit: int | None, seed: int) -> np.ndarray:
    """The rows to simulate: a seeded random sample, which a larger limit extends."""
    if limit is not None and limit < 1:
        raise InputError("--limit must be at least 1.")
    return np.sort(sorted(np.flatnonzero(eligible), key=lambda row: seeded(seed, survey.ids[row]))[:limit])


def calls(survey: Survey, rows: np.ndarray, condition: Condition, seed: int) -> Iterator[Call]:
    """A respondent's calls come together, so that their backstory is a shared prefix."""
    model = condition.model
    for row in rows:
        person = survey.ids[row]
        for item in condition.items:
            if (backstory := condition.narrator.tell(row, item)) is None:
                continue
            prompt = ask(
                backstory, item, chat=model.chat, words=model.scores_words, introduction=condition.narrator.introduction
            )
            if condition.scores(item):
                request = Request(prompt.messages, prompt.text, tuple(prompt.spellings.values()))
                yield Call(person, item, None, prompt, request)
                continue
            for draw in range(1, condition.draws + 1):
                length = 100 if item.kind == "text" else 16
                own_seed = seeded(seed, person, item.name, draw)
                request = Request(prompt.messages, prompt.text, (), condition.temperature, length, own_seed)
                yield Call(person, item, draw, prompt, request)


def seeded(*parts: object) -> int:
    """A number below 2³¹ that depends on nothing but the parts, on any machine."""
    return int.from_bytes(hashlib.blake2b(json.dumps(parts).encode(), digest_size=4).digest()) >> 1
