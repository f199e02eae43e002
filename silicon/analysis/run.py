"""An analysis file, from the user's download to a report."""

import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Unpack, cast

import pandas as pd

from silicon.analysis import steps
from silicon.analysis.archive import keep_definitions
from silicon.analysis.state import State, beside
from silicon.definitions import Key, Schema, bundled, invalid, locate, read_toml, validate
from silicon.errors import InputError, unknown
from silicon.report import Result
from silicon.survey import Data, SurveyOptions, read_survey


class Header(Schema):
    format: Literal[1] = 1
    title: str = ""
    description: str = ""
    data: dict[str, Any] = {}  # `file`, `dataset` or `rows`, and any of the options for reading a survey


def run(
    analysis: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    data: Data | None = None,
    model: str | None = None,
    base_url: str | None = None,
    limit: int | None = None,
    concurrency: int | None = None,
    price: str | Sequence[float] | None = None,
    max_cost: float | None = None,
    yes: bool = False,
    batch: bool = False,
    dry_run: bool = False,
    **options: Unpack[SurveyOptions],
) -> Result | None:
    """Run a bundled analysis or your own file, and write its results to `out`. A dry run has no result."""
    path = locate("analyses", analysis)
    if (out := Path(out).expanduser()).is_file():
        raise InputError(f"'{out}' is a file; --out names a folder.")
    tables = read_toml(path)
    header = validate(Header, {key: tables.pop(key) for key in Header.model_fields if key in tables}, path)
    planned = [(_step(str(key[0]), path), key, table) for key, table in _each_table(tables)]
    settings = [(step, key, validate(step.Settings, table, path, key)) for step, key, table in planned]

    reading = dict(header.data)
    own_data = _own_data(reading.pop("file", None), reading.pop("dataset", None), reading.pop("rows", None), path)
    if data is None and own_data is None:
        raise InputError(f"The analysis '{path.stem}' runs on your own copy of a survey; name the file with --data.")
    reading |= {
        name: beside(path, reading[name]) for name in ("instrument", "questions") if isinstance(reading.get(name), str)
    }
    reading |= {name: value for name, value in options.items() if value}
    survey = read_survey(own_data if data is None else data, **cast(SurveyOptions, reading))

    overrides: dict[str, Any] = {"model": model, "base_url": base_url, "limit": limit, "concurrency": concurrency}
    overrides |= {"price": price, "max_cost": max_cost, "yes": yes, "batch": batch}
    state = State(survey, path, out, {k: v for k, v in overrides.items() if v is not None}, dry_run)
    if isinstance(data, str | os.PathLike):
        state.downloads = Path(data).expanduser().parent
    for step, key, each in settings:
        state.key = key
        step.perform(each, state)
    if not state.results:
        for note in dict.fromkeys(state.notes):
            print(note, file=sys.stderr)
        return None
    result = replace(Result.merge(state.results), title=header.title or path.stem, description=header.description)
    result.notes.extend(dict.fromkeys(state.notes))
    saved = result.save(out)
    keep_definitions(out, {"analysis": path})
    return saved


def demo(out: str | os.PathLike[str] = "demo") -> Result:
    """Have a small local model answer as voters of 1996, and judge it. Needs no key and no data."""
    return cast(Result, run("demo", out=out))


def titles() -> dict[str, str]:
    """The bundled analyses, by name."""
    return {name: read_toml(path).get("title", "") for name, path in bundled("analyses").items()}


def copy(analysis: str, to: str | os.PathLike[str]) -> Path:
    """Copy an analysis for editing."""
    source, target = locate("analyses", analysis), Path(to).expanduser()
    target = target / source.name if target.is_dir() else target
    if target.suffix.lower() != ".toml" or target.exists():
        raise InputError(
            f"'{target}' {'already exists' if target.exists() else 'lacks .toml'}; give --copy another name."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes())
    return target


def _step(name: str, path: Path) -> ModuleType:
    known = [module.name for module in pkgutil.iter_modules(steps.__path__)]
    if name not in known:
        raise unknown(f"{path} has an unknown key '{name}'", name, [*known, *Header.model_fields])
    return import_module(f"{steps.__name__}.{name}")


def _each_table(tables: dict[str, Any]) -> Iterator[tuple[Key, Any]]:
    """The steps in the file's order. The repeats of a [[table]] run together, where the first one stands."""
    for name, table in tables.items():
        if isinstance(table, list):
            yield from (((name, position), each) for position, each in enumerate(table))
        else:
            yield (name,), table


def _own_data(file: str | None, dataset: str | None, rows: Any, path: Path) -> Data | None:
    if sum(each is not None for each in (file, dataset, rows)) > 1:
        raise invalid(path, ("data",), "give only one of `file`, `dataset` and `rows`")
    if rows is not None:
        if not (rows and isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise invalid(path, ("data", "rows"), "it must be a list of tables, such as [{ id = 1, age = 40 }]")
        return pd.DataFrame(rows)
    if not dataset:
        return beside(path, file)
    if dataset != "anes96":
        raise unknown(f"There is no built-in dataset '{dataset}'", dataset, ["anes96"])
    from statsmodels.datasets import anes96

    return anes96.load_pandas().data
