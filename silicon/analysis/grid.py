"""The conditions of an analysis file: its settings, crossed with each axis of its grid."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from silicon.definitions import Key, Schema, invalid, place, validate
from silicon.errors import InputError, unknown
from silicon.prompts.record import Whose

MOST_CONDITIONS = 1000
ALONE, LEFT_OUT = "alone", "left out"


class Wording(Schema):
    question: str | None = None  # {} stands for the item's own question
    stem: str | None = None
    options: dict[str, str] = {}
    spellings: dict[str, tuple[str, ...]] = {}


class Way(Schema):
    """The settings that can differ between conditions."""

    ask: list[str] = []
    answered_only: bool = False
    given: list[str] | None = None
    each: Literal["alone", "left out"] | None = None  # a condition for each given attribute
    allow: dict[str, list[str]] = {}  # item -> what is told although it is related to the item
    backstory: str | None = None
    opinions: Literal["all"] | Annotated[int, Field(ge=0, strict=True)] = 0
    record: Whose | None = None
    event: str | None = None
    sequence: bool = False
    one_draw: bool = False
    wording: dict[str, Wording] = {}  # by item; "*" is every item
    model: str | None = None
    base_model: bool = False
    base_url: str | None = None
    method: Literal["probabilities", "sample", "stated"] = "probabilities"
    draws: int = Field(default=1, ge=1)
    temperature: float = Field(default=1.0, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    order: Literal["balanced", "fixed"] = "balanced"
    answer_by: Literal["words", "letter"] | None = None
    instructions: str | None = None


# The values of the setting that it is named for, or named levels that each change any settings.
Axis = list[Any] | dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Cell:
    """One condition's settings, and where in the file each was set."""

    way: Way
    file: Path
    key: Key
    origins: dict[str, Key] = field(default_factory=dict)
    levels: dict[str, str] = field(default_factory=dict)  # axis -> level
    attribute: str = ""  # the one that is alone or left out

    @property
    def name(self) -> str:
        return " / ".join(self.levels.values()) or "synthetic"

    def changed(self, **settings: Any) -> "Cell":
        return replace(self, way=self.way.model_copy(update=settings))

    @contextmanager
    def blaming(self, setting: str | None = None) -> Iterator[None]:
        """Give an error the key and line of this setting, or else those of the condition."""
        try:
            yield
        except InputError as error:
            usual = (*self.key, setting) if setting else next(reversed(self.origins.values()), self.key)
            key = self.origins.get(setting or "", usual)
            which = f"'{'.'.join(part for part in key if isinstance(part, str))}'"
            raise InputError(f"In {place(self.file, key)}, {which}: {error}") from None


def cross(base: Cell, grid: Mapping[str, Axis], models: Sequence[str] = ()) -> list[Cell]:
    """Every combination of the axes' levels. The user's `models` replace the file's."""
    axes = {axis: _levels(base, axis, values) for axis, values in grid.items()}
    setters: dict[str, str] = {}
    for axis, levels in axes.items():
        for setting, key in (pair for level in levels.values() for pair in level.origins.items()):
            if setters.setdefault(setting, axis) != axis:
                raise invalid(base.file, key, f"the axis '{setters[setting]}' varies `{setting}` too; keep one")
    if models:
        axes.pop(setters.get("model", ""), None)
        if len(models) > 1:
            names = _model_names(models)
            axes["model"] = {name: _with_model(base, model) for name, model in zip(names, models, strict=True)}
        else:
            base = replace(_with_model(base, models[0]), origins={})
    if (count := prod(map(len, axes.values()))) > MOST_CONDITIONS:
        raise invalid(base.file, (*base.key, "grid"), f"it has {count:,} conditions; the most is {MOST_CONDITIONS:,}")
    cells = [base]
    for axis, levels in axes.items():
        cells = [_combined(cell, axis, name, level) for cell in cells for name, level in levels.items()]
    return cells


def for_each_attribute(cell: Cell, attributes: Sequence[str]) -> list[Cell]:
    """The conditions that `each` stands for."""
    if not cell.way.each:
        return [cell]
    key, alone = cell.origins.get("each"), cell.way.each == ALONE
    axis = str(key[len(cell.key) + 1]) if key else "each"
    return [
        replace(
            cell.changed(given=[each for each in attributes if (each == name) == alone]),
            levels=cell.levels | {axis: f"{name} alone" if alone else f"without {name}"},
            attribute=name,
        )
        for name in attributes
    ]


def _levels(base: Cell, axis: str, values: Axis) -> dict[str, Cell]:
    key = (*base.key, "grid", axis)
    if not values:
        raise invalid(base.file, key, "an axis needs at least one level")
    if isinstance(values, dict):
        tables, keys = values, [(*key, name) for name in values]
    elif axis not in Way.model_fields:
        problem = f"In {place(base.file, key)}, a list of values needs a setting's name, and '{axis}' is none"
        raise unknown(problem, axis, Way.model_fields)
    else:
        texts = [" + ".join(map(str, each)) or "none" if isinstance(each, list) else str(each) for each in values]
        texts = _model_names(texts) if axis == "model" else texts
        names = [
            text if isinstance(value, str | list) else f"{axis} {text}"
            for text, value in zip(texts, values, strict=True)
        ]
        if len(set(names)) < len(names):
            raise invalid(base.file, key, "it has the same value twice")
        tables, keys = {name: {axis: value} for name, value in zip(names, values, strict=True)}, [key[:-1]] * len(names)
    levels = {}
    for (name, table), where in zip(tables.items(), keys, strict=True):
        way = validate(Way, table, base.file, where)
        levels[name] = replace(base, way=way, origins={setting: (*where, setting) for setting in table})
    return levels


def _combined(cell: Cell, axis: str, name: str, level: Cell) -> Cell:
    settings = {setting: getattr(level.way, setting) for setting in level.origins}
    return replace(cell.changed(**settings), origins=cell.origins | level.origins, levels=cell.levels | {axis: name})


def _with_model(cell: Cell, model: str) -> Cell:
    """What the file says of its own model does not carry over to another."""
    own = cell.way.model or model
    same_service = own.partition(":")[0] == model.partition(":")[0]
    settings = {
        "base_model": cell.way.base_model and own == model,
        "base_url": cell.way.base_url if same_service else None,
    }
    settings["model"] = model
    return replace(cell.changed(**settings), origins=dict.fromkeys(settings, cell.key))


def _model_names(models: Sequence[str]) -> list[str]:
    short = [model.partition(":")[2].rpartition("/")[2] for model in models]
    return short if len(set(short) - {""}) == len(short) else list(models)
