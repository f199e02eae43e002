"""Synthetic answers, from a run folder or any tool's table, lined up with a survey's respondents."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from silicon.errors import InputError, existing, preview, unknown
from silicon.survey.answers import ABSENT, Answers, Item, code, code_order, number
from silicon.survey.files import Data, Table, factorize, open_table
from silicon.survey.items import accepts
from silicon.survey.survey import Survey

RUN_FORMAT = 1
_LONG_COLUMNS = ("item", "option", "probability", "value", "draw", "source", "status")


@dataclass
class Source:
    """One synthetic sample: a model under one condition, or a table made elsewhere."""

    name: str
    answers: dict[str, Answers]
    manifest: dict[str, Any] = field(default_factory=dict)  # of its run
    condition: dict[str, Any] = field(default_factory=dict)  # its own entry in that manifest
    notes: list[str] = field(default_factory=list)  # what in the file could not be used


def read_manifest(data: Data) -> dict[str, Any]:
    """The manifest of a run folder, or of the DataFrame that `simulate` returned. Empty for other tables."""
    if isinstance(data, pd.DataFrame):
        return data.attrs.get("manifest", {})
    if not existing(data).is_dir():
        return {}
    path = existing(data) / "manifest.json"
    if not path.exists() or not path.with_name("answers.csv").exists():
        raise InputError(f"'{data}' holds no finished run; name a table of answers, or let `silicon simulate` finish.")
    manifest = json.loads(path.read_text(encoding="utf-8"))
    if manifest["format"] > RUN_FORMAT:
        raise InputError(f"'{data}' was made by a newer silicon; upgrade to read it.")
    return manifest


def read_sources(inputs: Sequence[Data], survey: Survey, items: Sequence[str] = ()) -> list[Source]:
    """Every source in the inputs. A lone source is called "synthetic"; several keep their own names."""
    sources = [source for data in inputs for source in _read(data, survey, [survey.require(name) for name in items])]
    offered = {name for source in sources for name in source.answers}
    if absent := [name for name in items if survey.require(name) not in offered]:
        raise InputError(f"There are no synthetic answers to {preview(absent)}; leave that out of --items.")
    taken = {"human"}
    for position, source in enumerate(sources, 1):
        if len(sources) == 1:
            source.name = "synthetic"
        elif source.name in taken:
            source.name += f" ({position})"
        taken.add(source.name)
    return sources


def _read(data: Data, survey: Survey, items: list[str]) -> list[Source]:
    manifest = read_manifest(data)
    is_frame = isinstance(data, pd.DataFrame)
    table = open_table(existing(data) / "answers.csv" if manifest and not is_frame else data)
    if manifest and not manifest["data"]["id"] and manifest["data"]["sha256"] != survey.table.sha256:
        raise InputError(
            f"This run knows people by their row in {manifest['data']['file']}; compare it with that file."
        )
    if not manifest and not survey.id_name:
        raise InputError(f"{survey.table.name} has no column called 'id'; name the respondents' ids with --id.")
    id_name = table.find("id") or table.find(survey.id_name or "id") or table.require("id", "id column")
    ids = np.asarray(table.read([id_name])[0].codes)
    rows = pd.Index(survey.ids, dtype=object).get_indexer(ids)
    if (rows < 0).all():
        raise InputError(
            f"No id in {table.name} ({preview(dict.fromkeys(ids), 3)}) is in {survey.table.name} "
            f"({preview(survey.ids, 3)}); name the matching column with --id."
        )
    notes = []
    if strays := list(dict.fromkeys(ids[rows < 0])):
        notes.append(f"{len(strays):,} ids in {table.name} are not in the survey and were left out: {preview(strays)}.")
    is_long = table.find("item") and (table.find("option") or table.find("value"))
    pieces = _long_pieces(table, rows) if is_long else _wide_pieces(table, rows, id_name, survey)
    names = {name: survey.find(name) for _, name in pieces}
    if not any(names.values()):
        first = next(iter(names), "")
        raise unknown(f"No item in {table.name} ({preview(names)}) is in the survey", first, survey.table.labels)
    if strays := [name for name, found in names.items() if not found]:
        notes.append(f"{table.name} has items that the survey lacks, which were left out: {preview(strays)}.")
    wanted = {name: found for name, found in names.items() if found and (not items or found in items)}
    humans = dict(zip(wanted, survey.answers(wanted.values()), strict=True))
    sources: dict[str, Source] = {}
    for (name, item), piece in pieces.items():
        if item in wanted:
            label = name if name not in ("", "synthetic") else "synthetic" if is_frame else Path(data).stem
            condition = manifest.get("conditions", {}).get(name, {})
            source = sources.setdefault(name, Source(label, {}, manifest, condition, list(notes)))
            source.answers[wanted[item]] = _answers(humans[item].item, piece[piece["row"] >= 0], survey, source.notes)
    return list(sources.values())


def _long_pieces(table: Table, rows: np.ndarray) -> dict[tuple[str, str], pd.DataFrame]:
    """The rows for each source and item."""
    present = [name for name in _LONG_COLUMNS if table.find(name)]
    frame = pd.DataFrame({"row": rows, **dict.fromkeys(_LONG_COLUMNS, "")})
    for name, column in zip(present, table.read(present), strict=True):
        frame[name] = column.codes
    return dict(iter(frame.groupby(["source", "item"], sort=False, observed=True)))


def _wide_pieces(table: Table, rows: np.ndarray, id_name: str, survey: Survey) -> dict[tuple[str, str], pd.DataFrame]:
    design = {survey.options.get(role) for role in ("weight", "strata", "psu")}
    blank = {"row": rows, **dict.fromkeys(_LONG_COLUMNS, "")}
    columns = table.read([name for name in table.labels if name != id_name and name not in design])
    return {("", column.name): pd.DataFrame(blank | {"option": column.codes}) for column in columns}


def _answers(item: Item, piece: pd.DataFrame, survey: Survey, notes: list[str]) -> Answers:
    """One source's rows for one item, as Answers."""
    rows, n = piece["row"].to_numpy(), len(survey)
    given = factorize(np.where(piece["option"] != "", piece["option"], piece["value"]))
    item, matched = _match(item, given.categories)
    codes = np.array([matched.get(each, "") for each in given.categories], dtype=object)[given.codes]
    status = piece["status"].to_numpy(object)
    failed = ~np.isin(status, ["", "ok"])
    usable = (codes != "") & ~failed
    stray = (codes == "") & (np.asarray(given) != "") & ~failed
    if stray.any():
        counts = pd.Series(np.asarray(given)[stray]).value_counts()
        listed = preview(f"'{value}' ({count:,})" for value, count in counts.items())
        notes.append(f"Synthetic values of {item.name} that match no answer were counted as unusable: {listed}.")
    reason = np.full(n, ABSENT, dtype=object)
    reason[rows] = np.where(failed, status, np.where(stray, "unmatched", "no answer"))
    reason[rows[usable]] = ""

    weighted = (piece["probability"] != "").to_numpy() & item.categorical
    key = pd.DataFrame({"row": rows, "draw": piece["draw"].to_numpy(), "code": np.where(weighted, given, "")})
    if (repeated := key.duplicated().to_numpy()).any():
        raise InputError(
            f"Synthetic answers to {item.name} repeat the ids {preview(dict.fromkeys(survey.ids[rows[repeated]]))}; "
            "remove the repeats, or number them in the `draw` column of a long table."
        )
    if item.categorical:
        key["p"] = np.where(weighted, pd.to_numeric(piece["probability"].to_numpy(object), errors="coerce"), 1.0)
        _check_probabilities(item, key[usable | stray], survey)
        return _distributions(item, key.assign(code=codes)[usable], reason)
    draws = np.bincount(rows[usable], minlength=n)
    values = np.full((n, max(draws.max(), 1)), np.nan if item.kind == "numeric" else None)
    values[rows[usable], key[usable].groupby("row").cumcount()] = codes[usable].astype(values.dtype)
    return Answers(item, values, reason, draws)


def _check_probabilities(item: Item, rows: pd.DataFrame, survey: Survey) -> None:
    totals = rows["p"].where(rows["p"].between(0, 1 + 1e-9), np.inf).groupby([rows["row"], rows["draw"]]).sum()
    if len(bad := totals[(totals - 1).abs() > 0.03]):  # leaves room for rounding to two decimals
        raise InputError(
            f"The probabilities for {item.name} are not numbers from 0 to 1 that add up to 1 for the ids "
            f"{preview(dict.fromkeys(survey.ids[bad.index.get_level_values('row')]))}; give every option's probability."
        )


def _distributions(item: Item, rows: pd.DataFrame, reason: np.ndarray) -> Answers:
    n, width = len(reason), len(item.options)
    cell = rows["row"].to_numpy() * width + pd.Index(list(item.options), dtype=object).get_indexer(rows["code"])
    values = np.bincount(cell, rows["p"], n * width).reshape(n, width)
    totals = values.sum(axis=1)
    reason[(reason == "") & (totals == 0)] = "unmatched"
    # A table in which every answer is certain holds draws, not probabilities.
    drawn = rows["p"].isin([0, 1]).all()
    draws = totals.round().astype(int) if drawn else np.zeros(n, int)
    return Answers(item, values / np.where(totals > 0, totals, 1)[:, None], reason, draws)


def _match(item: Item, values: Sequence[str]) -> tuple[Item, dict[str, str]]:
    """The code that each value stands for: a code, or a label or spelling in any letter case."""
    if not item.categorical:
        return item, {value: value for value in values if accepts(item, value)}
    words: dict[str, set[str]] = {}
    for option, label in item.options.items():
        for word in (label, *item.spellings.get(option, ())):
            words.setdefault(word.casefold(), set()).add(option)
    known = {word: options.pop() for word, options in words.items() if len(options) == 1}
    numeric = all(option.isdecimal() for option in item.options)
    matched = {}
    for value in values:
        spelled = value if value in item.options else code(number(value))
        if spelled in item.options or (numeric and not item.coded and spelled.isdecimal()):
            matched[value] = spelled  # a file without labels cannot list an option that no human chose
        elif value.casefold() in known:
            matched[value] = known[value.casefold()]
    if extra := set(matched.values()) - set(item.options):
        item = replace(item, options={each: each for each in sorted({*item.options, *extra}, key=code_order)})
    return item, matched
