"""A survey: respondents, their answers and the design, with every code's meaning kept."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from silicon.errors import InputError, preview, unknown
from silicon.survey.answers import Answers
from silicon.survey.design import Design, build_design, with_replicates
from silicon.survey.files import Data, Table, open_table
from silicon.survey.instrument import Instrument, ItemDefinition, find_instrument
from silicon.survey.items import defined_answers, inferred_answers


class SurveyOptions(TypedDict, total=False):
    """What every verb that reads a survey accepts. A recognised survey needs none of them."""

    instrument: str | os.PathLike[str] | None
    id: str | None
    weight: str | None
    strata: str | None
    psu: str | None
    unweighted: bool
    replicate_weights: str | None
    replicate_type: str | None


@dataclass
class Survey:
    table: Table
    instrument: Instrument
    options: SurveyOptions
    id_name: str | None  # None where respondents are known only by their row number
    ids: np.ndarray
    _answers: dict[str, Answers] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> Answers:
        return self.answers([name])[0]

    def find(self, name: str) -> str | None:
        """The proper spelling of an instrument's item or a file's variable, named in any letter case."""
        defined = (each for each, item in self.instrument.items.items() if self.table.find(item.column))
        return next((each for each in defined if each.casefold() == name.casefold()), None) or self.table.find(name)

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        choices = [*filter(self.find, self.instrument.items), *self.table.labels]
        raise unknown(f"{self.table.name} has no variable '{name}'", name, choices)

    def answers(self, names: Iterable[str]) -> list[Answers]:
        """The human answers to these items, read in one pass."""
        names = [self.require(name) for name in names]
        new = {name: self._definition(name) for name in names if name not in self._answers}
        columns = self.table.read([definition.column if definition else name for name, definition in new.items()])
        for (name, definition), column in zip(new.items(), columns, strict=True):
            self._answers[name] = defined_answers(name, column, definition) if definition else inferred_answers(column)
        return [self._answers[name] for name in names]

    def design(self, names: Iterable[str]) -> Design:
        """The design for an analysis of these items: the weight is that of the latest wave among them."""
        roles: dict[str, str] = {}
        if not self.options.get("unweighted"):
            used = {column for answers in self.answers(names) for column in answers.item.columns}
            named = {
                "weight": self.options.get("weight") or self.instrument.weight(used),
                "strata": self.options.get("strata") or self.instrument.strata,
                "psu": self.options.get("psu") or self.instrument.psu,
            }
            roles = {role: self.table.require(name, f"{role} variable") for role, name in named.items() if name}
        design = build_design(self.ids, dict(zip(roles, self.table.read(list(roles.values())), strict=True)))
        pattern = self.options.get("replicate_weights")
        return (
            with_replicates(design, self.ids, self.table, pattern, self.options.get("replicate_type"))
            if pattern
            else design
        )

    def describe(self) -> dict[str, Any]:
        """What a manifest or a report records about the data."""
        about = {"file": self.table.name, "sha256": self.table.sha256, "survey": self.instrument.title}
        return about | {"id": self.id_name, "respondents": len(self)}

    def _definition(self, name: str) -> ItemDefinition | None:
        """An item's definition. A raw variable borrows that of an item that keeps its codes."""
        plain = (each for each in self.instrument.items.values() if not each.merge)
        return self.instrument.items.get(name) or next((d for d in plain if self.table.find(d.column) == name), None)


def read_survey(data: Data | Survey, **options: Unpack[SurveyOptions]) -> Survey:
    """Open a survey file or a DataFrame. Columns are read when they are first used."""
    if isinstance(data, Survey):
        return data
    if strays := set(options) - set(SurveyOptions.__annotations__):
        raise unknown(f"There is no option '{min(strays)}'", min(strays), SurveyOptions.__annotations__)
    if options.get("unweighted") and any(options.get(role) for role in ("weight", "strata", "psu")):
        raise InputError("--unweighted cannot go with --weight, --strata or --psu; drop one or the other.")
    table = open_table(data)
    instrument = find_instrument(table, options.get("instrument"))
    named = options.get("id") or instrument.id
    id_name = table.require(named, "id column") if named else table.find("id")
    codes = table.read([id_name or next(iter(table.labels))])[0].codes
    if not len(codes):
        raise InputError(f"{table.name} has no respondents, only a header.")
    ids = np.asarray(codes) if id_name else np.arange(1, len(codes) + 1).astype(str).astype(object)
    if (bad := pd.Index(ids).duplicated() | (ids == "")).any():
        raise InputError(
            f"The id column {id_name} of {table.name} is blank or repeated in {bad.sum():,} rows "
            f"({preview(repr(each) for each in dict.fromkeys(ids[bad]))}); name a unique one with --id."
        )
    return Survey(table, instrument, options, id_name, ids)
