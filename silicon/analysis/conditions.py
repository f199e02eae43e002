"""An analysis file's [simulate] table as a study that can be run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from silicon.analysis.grid import Axis, Cell, Way, Wording, cross, for_each_attribute
from silicon.analysis.state import State, beside, names
from silicon.definitions import Schema, invalid
from silicon.errors import InputError, preview, unknown
from silicon.models import Model, open_model
from silicon.prompts.backstory import Backstory, Narrator
from silicon.prompts.chance import seeded
from silicon.prompts.opinions import Opinions, Split
from silicon.prompts.question import LETTERS, asking
from silicon.prompts.record import Record
from silicon.prompts.style import Style
from silicon.simulation.plan import Condition, Study, sampled
from silicon.simulation.similarity import similarity
from silicon.survey import Answers, Item, Survey


class Splitting(Schema):
    share: float = Field(default=0.2, gt=0, lt=1)
    most_known: int = Field(default=16, ge=1)
    most_tests: int | None = Field(default=None, ge=1)
    embeddings: str = "local:sentence-transformers/all-MiniLM-L6-v2"
    base_url: str | None = None


class Settings(Way):
    """What an analysis file may fix. Whether and how to pay is for whoever runs it."""

    limit: int | None = Field(default=None, ge=1)
    seed: int = 0
    optional: list[str] = []  # variables that some of the survey's years lack
    split: Splitting | None = None
    assign: str | None = None  # the axis of which each respondent gets one level, at random
    grid: dict[str, Axis] = {}


def opinion_questions(survey: Survey) -> list[Answers]:
    """The survey's closed questions that are no part of a respondent's profile."""
    found = survey.answers(survey.opinions())
    return [
        each
        for each in found
        if each.item.categorical and 1 < len(each.item.options) <= len(LETTERS) and each.valid.any()
    ]


@dataclass
class Planner:
    settings: Settings
    state: State
    folder: Path  # of the run
    _models: dict[tuple[Any, ...], Model] = field(default_factory=dict)

    def study(self) -> Study:
        survey, limit = self.state.survey, self.state.overrides.get("limit", self.settings.limit)
        for name in self.settings.optional:
            if not (survey.find(name) and survey[name].valid.any()):
                self.state.lacking.add(name.casefold())
                self.state.notes.append(f"{survey.table.name} has no answers on {name}, which is left out.")
        return sampled(survey, [self._condition(cell) for cell in self.cells], limit, self.settings.seed)

    @cached_property
    def cells(self) -> list[Cell]:
        crossed = cross(self._base, self.settings.grid, names(self.state.overrides.get("model")))
        return [each for cell in crossed for each in for_each_attribute(cell, self._given(cell))]

    @cached_property
    def _base(self) -> Cell:
        return Cell(self.settings, self.state.file, self.state.key)

    def _condition(self, cell: Cell) -> Condition:
        way, model, asked = cell.way, self._model(cell), self._asked(cell)
        if cell.levels and cell.name.partition(":")[0] in ("human", "noise", "synthetic", "baseline"):
            raise invalid(cell.file, (*cell.key, "grid"), f"the estimates use the name '{cell.name}'; choose another")
        with cell.blaming("wording"):
            items = self._worded([each.item for each in asked], way.wording)
        with cell.blaming("backstory"):
            style = Style(beside(cell.file, way.backstory))
        narrator, dealt = self._narrator(cell, items), self._dealt(cell)
        only = {each.item.name: dealt & each.valid if way.answered_only else dealt for each in asked}
        about = {"grid": cell.levels} | ({"each": way.each, "attribute": cell.attribute} if way.each else {})
        shared = ("method", "draws", "temperature", "order", "answer_by", "instructions", "max_tokens", "one_draw")
        with cell.blaming():
            settings: dict[str, Any] = {name: getattr(way, name) for name in shared}
            sequence = style if way.sequence else None
            return Condition(narrator, model, items, cell.name, only=only, sequence=sequence, about=about, **settings)

    def _model(self, cell: Cell) -> Model:
        way, overrides = cell.way, self.state.overrides
        if not way.model:
            raise InputError(f"The analysis '{cell.file.stem}' names no model; choose one with --model.")
        # Among several models, --base-url is for those that have an address.
        addressed = not way.model.startswith("local:") or all(_is_local(each.way.model) for each in self.cells)
        key = way.model, overrides.get("base_url", way.base_url) if addressed else None, way.base_model
        if key not in self._models:
            concurrency, price = overrides.get("concurrency"), overrides.get("price")
            self._models[key] = open_model(key[0], key[1], concurrency, base_model=key[2], price=price)
        return self._models[key]

    def _asked(self, cell: Cell) -> list[Answers]:
        if self.settings.split:
            if "ask" in cell.origins:
                raise invalid(cell.file, cell.origins["ask"], "with a [simulate.split], every condition asks the same")
            return list(self._split.answers)
        with cell.blaming("ask"):
            if not (asked := self._present(cell.way.ask)):
                raise InputError("name at least one item to ask.")
        return self.state.survey.answers(asked)

    def _given(self, cell: Cell) -> list[str]:
        if cell.way.given is None:
            with cell.blaming("backstory"):
                return Backstory(self.state.survey, beside(cell.file, cell.way.backstory)).describe()["given"]
        with cell.blaming("given"):
            return self._present(cell.way.given)

    def _present(self, wanted: Sequence[str]) -> list[str]:
        return list(
            dict.fromkeys(self.state.survey.require(n) for n in wanted if n.casefold() not in self.state.lacking)
        )

    def _narrator(self, cell: Cell, items: list[Item]) -> Narrator:
        way, survey, given = cell.way, self.state.survey, self._given(cell)
        template = beside(cell.file, way.backstory)
        if clash := next((pair for pair in _clashes(way, bool(self.settings.split)) if pair[0]), None):
            raise invalid(cell.file, cell.origins.get(clash[1], (*cell.key, clash[1])), clash[2])
        if way.sequence:  # a true answer in the backstory would reach its own question through the answers before it
            given = [name for name in given if not any(survey[name].item.reveals(item) for item in items)]
        if way.record:
            with cell.blaming("record"):
                return Record(survey, items, template, given, way.record, way.event, self.settings.seed)
        with cell.blaming("allow"):
            allow = {survey.require(item): self._present(told) for item, told in way.allow.items()}
        backstory = Backstory(survey, template, given, allow)
        if not self.settings.split:
            return backstory
        return Opinions(backstory, self._split, None if way.opinions == "all" else way.opinions)

    def _worded(self, items: list[Item], wordings: dict[str, Wording]) -> list[Item]:
        own = {self.state.survey.require(name): each for name, each in wordings.items() if name != "*"}
        if strays := own.keys() - {item.name for item in items}:
            raise InputError(f"{preview(strays)} is not asked, so it cannot be worded.")
        return [_reworded(item, each) if (each := own.get(item.name, wordings.get("*"))) else item for item in items]

    def _dealt(self, cell: Cell) -> np.ndarray:
        """The respondents who get this condition."""
        if not (axis := self.settings.assign):
            return np.ones(len(self.state.survey), bool)
        if axis not in cell.levels:
            with cell.blaming("assign"):
                raise unknown(f"the grid has no axis '{axis}'", axis, cell.levels)
        levels = list(dict.fromkeys(each.levels[axis] for each in self.cells))
        return self._lots % len(levels) == levels.index(cell.levels[axis])

    @cached_property
    def _lots(self) -> np.ndarray:
        return np.array([seeded(self.settings.seed, person, "arm") for person in self.state.survey.ids])

    @cached_property
    def _split(self) -> Split:
        survey, rule = self.state.survey, self.settings.split or Splitting()
        with self._base.blaming("ask"):
            asked = survey.answers(self._present(self.settings.ask)) or opinion_questions(survey)
            if len(asked) < 2 or not all(each.item.categorical for each in asked):
                raise InputError("a split needs two or more questions, all with options; name them in `ask`.")
        alike = self._similarity(rule, [asking(each.item) for each in asked])
        return Split(asked, survey.ids, self.settings.seed, rule.share, rule.most_known, rule.most_tests, alike)

    def _similarity(self, rule: Splitting, texts: list[str]) -> np.ndarray:
        state, service = self.state, rule.embeddings.partition(":")[0]
        if any(cell.way.opinions not in (0, "all") for cell in self.cells):
            shared = service != "local" and any((each.way.model or "").startswith(f"{service}:") for each in self.cells)
            address = rule.base_url or (state.overrides.get("base_url", self.settings.base_url) if shared else None)
            if (alike := similarity(texts, rule.embeddings, address, self.folder, state.dry_run)) is not None:
                return alike
            state.notes.append("A dry run asks no service for embeddings, so random opinions stand for the nearest.")
        return np.zeros((len(texts), len(texts)))


def _is_local(model: str | None) -> bool:
    return (model or "").startswith("local:")


def _clashes(way: Way, split: bool) -> list[tuple[Any, str, str]]:
    """Settings that cannot go together: whether they are both set, the one to blame, and why."""
    return [
        (way.opinions and not split, "opinions", "it needs a [simulate.split] table"),
        (way.event and not way.record, "event", "it needs a `record`"),
        (way.record and split, "record", "it cannot go with a [simulate.split]"),
        (way.sequence and split, "sequence", "it cannot go with a [simulate.split]"),
        (way.sequence and way.event, "event", "it cannot go with a `sequence`"),
        (way.allow and (way.sequence or way.record), "allow", "it cannot go with a `sequence` or a `record`"),
    ]


def _reworded(item: Item, wording: Wording) -> Item:
    if strays := {*wording.options, *wording.spellings} - set(item.options):
        raise unknown(f"{item.name} has no option '{min(strays)}'", min(strays), item.options)
    question = item.question if wording.question is None else wording.question.replace("{}", asking(item))
    # A stem stands in for the question, so the item's own would hide the new wording.
    stem = wording.stem if wording.stem is not None else "" if wording.question else item.stem
    spellings = {code: ways for code, ways in item.spellings.items() if code not in wording.options} | wording.spellings
    return replace(item, question=question, stem=stem, options=item.options | wording.options, spellings=spellings)
