"""Instruments: what a survey's variables mean, where its file does not say."""

import os
from pathlib import Path
from typing import Literal

from silicon.definitions import Schema, bundled, locate, read_toml, validate
from silicon.survey.answers import Kind
from silicon.survey.files import Table


class ItemDefinition(Schema):
    column: str
    label: str = ""
    question: str = ""
    kind: Kind = "nominal"
    options: dict[str, str] = {}
    scale: tuple[str, ...] = ()  # of an ordered item; by default all the options, as listed
    sides: dict[str, tuple[str, ...]] = {}
    limits: tuple[float, float] | None = None
    merge: dict[str, tuple[str, ...]] = {}  # option -> the file's codes that become it
    missing: dict[str, str] = {}  # the file's code -> reason
    stem: str = ""
    spellings: dict[str, tuple[str, ...]] = {}
    related: tuple[str, ...] = ()


class Wave(Schema):
    weight: str
    prefixes: tuple[str, ...] = ()  # how its variables' names start; all others belong to the first wave


class Instrument(Schema):
    format: Literal[1] = 1
    title: str = ""
    recognise: tuple[str, ...] = ()
    id: str | None = None
    strata: str | None = None
    psu: str | None = None
    waves: tuple[Wave, ...] = ()  # earliest first
    items: dict[str, ItemDefinition] = {}

    def weight(self, columns: set[str]) -> str | None:
        """The weight of the latest wave that any of these variables comes from."""
        for wave in reversed(self.waves):
            if any(column.casefold().startswith(start.casefold()) for column in columns for start in wave.prefixes):
                return wave.weight
        return self.waves[0].weight if self.waves else None


def find_instrument(table: Table, name: str | os.PathLike[str] | None) -> Instrument:
    """The named instrument, else the bundled one that recognises the file's variables, else an empty one."""
    if name:
        return _load(locate("instruments", name))
    known = map(_load, bundled("instruments").values())
    return next((each for each in known if each.recognise and all(map(table.find, each.recognise))), Instrument())


def _load(path: Path) -> Instrument:
    return validate(Instrument, read_toml(path), path)
