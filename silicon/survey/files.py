"""Data files as a `Table`: names and labels at once, columns when they are asked for."""

import csv
import hashlib
import io
import os
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from silicon.errors import InputError, existing, preview, unknown
from silicon.survey.answers import code

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Column:
    """A variable as the file has it."""

    name: str
    codes: pd.Categorical  # every value spelled by `code`; "" is a blank
    label: str = ""
    value_labels: dict[str, str] = field(default_factory=dict)
    declared_missing: frozenset[str] = frozenset()

    def numbers(self) -> np.ndarray:
        return pd.to_numeric(self.codes.categories, errors="coerce").to_numpy(float)[self.codes.codes]


@dataclass
class Table:
    name: str
    labels: dict[str, str]  # variable -> its label
    fetch: Callable[[list[str]], list[Column]]
    content: Callable[[], bytes]
    _columns: dict[str, Column] = field(default_factory=dict)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content()).hexdigest()

    @cached_property
    def _by_case(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.labels}

    def find(self, name: str) -> str | None:
        """The file's own spelling of a variable named in any letter case."""
        return name if name in self.labels else self._by_case.get(name.casefold())

    def require(self, name: str, role: str = "variable") -> str:
        if found := self.find(name):
            return found
        raise unknown(f"{self.name} has no {role} '{name}'", name, self.labels)

    def read(self, names: Sequence[str]) -> list[Column]:
        """These variables, in one pass over the file for all that were not read before."""
        names = [self.require(name) for name in names]
        if new := [name for name in dict.fromkeys(names) if name not in self._columns]:
            self._columns.update((column.name, column) for column in self.fetch(new))
        return [self._columns[name] for name in names]


def open_table(data: Data) -> Table:
    if isinstance(data, pd.DataFrame):
        return _from_frame("the DataFrame", data, lambda: data.to_csv(index=False).encode())
    path = existing(data)
    if path.is_dir():
        raise InputError(f"'{path}' is a folder; name the data file itself.")
    name, content = _unzip(path) if path.suffix.lower() == ".zip" else (path.name, path.read_bytes())
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise InputError(f"silicon cannot read '{name}'; save it as one of {', '.join(READERS)}.")
    return READERS[suffix](name, content)


def factorize(values: Any) -> pd.Categorical:
    """Values as codes, spelling each distinct one only once."""
    index, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    merged, codes = pd.factorize(np.array([code(value) for value in distinct], dtype=object))
    return pd.Categorical.from_codes(merged[index], pd.Index(codes, dtype=object))


def _unzip(path: Path) -> tuple[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if PurePath(name).suffix.lower() in READERS]
            names = [name for name in names if not PurePath(name).name.startswith(".")]
            if len(names) != 1:
                raise InputError(f"{path} holds {len(names)} data files ({preview(names)}); unzip it and name one.")
            return PurePath(names[0]).name, archive.read(names[0])
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a whole zip file ({error}); download it again.") from None


def _from_frame(name: str, frame: pd.DataFrame, content: Callable[[], bytes]) -> Table:
    frame = frame.rename(columns=lambda column: str(column).strip())
    labels = dict.fromkeys(frame.columns, "")
    return Table(name, labels, lambda names: [Column(each, factorize(frame[each])) for each in names], content)


def _read_delimited(name: str, content: bytes) -> Table:
    from charset_normalizer import from_bytes

    text = str(from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    header = text.partition("\n")[0]
    try:
        frame = pd.read_csv(io.StringIO(text), sep=max(",;\t", key=header.count), dtype=str, na_filter=False)
    except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
        raise InputError(f"{name} is not a table with one header row: {str(error).strip()}.") from None
    return _from_frame(name, frame, lambda: content)


def _read_labelled(name: str, content: bytes) -> Table:
    import pyreadstat

    def read(**options: Any) -> Any:
        reader = pyreadstat.read_dta if name.lower().endswith(".dta") else pyreadstat.read_sav
        try:  # with user_missing, pyreadstat's pandas output corrupts integer columns; its dict output does not
            return reader(io.BytesIO(content), user_missing=True, output_format="dict", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
            raise InputError(f"{name} could not be read ({error}); download or save it again.") from None

    def fetch(names: list[str]) -> list[Column]:
        values, meta = read(usecols=names)
        return [_labelled_column(each, values[each], meta) for each in names]

    labels = read(metadataonly=True)[1].column_names_to_labels
    return Table(name, {each: label or "" for each, label in labels.items()}, fetch, lambda: content)


def _labelled_column(name: str, values: list[Any], meta: Any) -> Column:
    codes = factorize(values)
    labels = {code(value): label for value, label in meta.variable_value_labels.get(name, {}).items()}
    declared = {code(tag) for tag in meta.missing_user_values.get(name, [])}
    for span in meta.missing_ranges.get(name, []):
        stored = (value for value in set(values) if value is not None)
        declared |= {code(value) for value in stored if span["lo"] <= value <= span["hi"]}
    return Column(name, codes, meta.column_names_to_labels[name] or "", labels, frozenset(declared))


READERS = {".csv": _read_delimited, ".tsv": _read_delimited, ".dta": _read_labelled, ".sav": _read_labelled}
