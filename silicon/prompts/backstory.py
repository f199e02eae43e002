"""A respondent's row as first-person prose."""

import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol

from silicon.definitions import Schema, locate, read_toml, validate
from silicon.errors import InputError
from silicon.survey import Item, Survey

DEFAULT = "first-person"


class Narrator(Protocol):
    """Whatever tells a model who it is."""

    introduction: str  # what a chat message says before the backstory

    def tell(self, row: int, item: Item) -> str | None:
        """What the model learns about this respondent before this item. None if they are not to be asked it."""

    def describe(self) -> dict[str, Any]:
        """Its entry in the manifest. `given` lists the survey's variables that it draws on."""


class Sentence(Schema):
    text: str = "{}"
    phrases: dict[str, str] = {}  # an answer's label or code -> the words that stand for {} in the text
    cases: dict[str, str] = {}  # an answer's label or code -> a whole sentence of its own


class Template(Schema):
    format: Literal[1] = 1
    extends: str | None = None  # a bundled backstory whose sentences fill the gaps
    given: tuple[str, ...] = ()  # the attributes to tell where the user names none; by default, every sentence
    sentences: dict[str, Sentence | str] = {}


class Backstory:
    """A sentence per attribute. A missing answer has none, and neither has anything that reveals the item."""

    introduction = "About the person, in their own words: "

    def __init__(
        self, survey: Survey, template: str | os.PathLike[str] | None = None, given: Sequence[str] = ()
    ) -> None:
        self.name = os.path.basename(template or DEFAULT)
        loaded = _load(template or DEFAULT)
        inherited = _load(loaded.extends).sentences if loaded.extends else {}
        sentences = {name.casefold(): each for name, each in (inherited | loaded.sentences).items()}
        if template and not given:
            bundled_for_any_survey = template == DEFAULT
            given = loaded.given or [
                name for name in loaded.sentences if survey.find(name) or not bundled_for_any_survey
            ]
        self._attributes = []
        for answers in survey.answers(dict.fromkeys(map(survey.require, given))):
            codes, sentence = answers.codes(), sentences.get(answers.item.name.casefold())
            wording = {code: _sentence(answers.item, code, sentence) for code in sorted(set(codes) - {""})}
            self._attributes.append((answers.item, codes, wording))

    def tell(self, row: int, item: Item) -> str:
        told = (wording.get(codes[row]) for each, codes, wording in self._attributes if not each.reveals(item))
        return " ".join(filter(None, told))

    def describe(self) -> dict[str, Any]:
        return {"backstory": self.name, "given": [item.name for item, _, _ in self._attributes]}


def _load(name: str | os.PathLike[str]) -> Template:
    path = locate("backstories", name)
    template = validate(Template, read_toml(path), path)
    for attribute, sentence in template.sentences.items():
        if "{}" not in (sentence if isinstance(sentence, str) else sentence.text):
            raise InputError(f"In {path}, the sentence for '{attribute}' needs {{}} where the answer goes.")
    return template


def _sentence(item: Item, code: str, sentence: Sentence | str | None) -> str:
    label = item.options.get(code, code)
    sentence = Sentence(text=sentence) if isinstance(sentence, str) else sentence
    if sentence:
        for wordings, text in ((sentence.cases, "{}"), (sentence.phrases, sentence.text)):
            by_case = {answer.casefold(): words for answer, words in wordings.items()}
            if (words := by_case.get(label.casefold(), by_case.get(code))) is not None:
                return text.replace("{}", words)
        if not sentence.phrases and sentence.text != "{}":
            return sentence.text.replace("{}", label if item.categorical else code)
    # Without wording of its own an answer is quoted, which is never elegant and never wrong.
    if item.question.endswith("?"):
        return f'When asked "{item.question}" I answer "{label}".'
    return f'My answer on "{item.question or item.name.replace("_", " ")}" is "{label}".'
