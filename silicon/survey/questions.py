"""The user's own wording, and their new questions, from a CSV or TOML file."""

import os
import re
from pathlib import Path
from typing import Any

from silicon.definitions import Schema, read_toml, validate
from silicon.errors import InputError, existing, preview
from silicon.survey.files import open_table
from silicon.survey.instrument import ItemDefinition, check_items

Questions = dict[str, dict[str, Any]]  # name -> the keys of an item's definition


class QuestionsFile(Schema):
    format: int = 1
    items: dict[str, ItemDefinition]


def read_questions(source: str | os.PathLike[str] | Questions | None) -> Questions:
    if not source:
        return {}
    if isinstance(source, dict):
        path, layer = Path("the questions"), {"items": source}
    elif (path := existing(source)).suffix.lower() == ".toml":
        layer = read_toml(path)
    else:
        layer = {"items": _from_table(path)}
    validate(QuestionsFile, layer, path)
    check_items(layer, list(layer["items"]), path)
    return layer["items"]


def _from_table(path: Path) -> Questions:
    table = open_table(path)
    key = table.find("name") or table.find("variable") or table.require("item", "column")
    extras = [each for each in ("options", "kind", "stem", "label") if table.find(each)]
    names, *columns = (list(each.codes) for each in table.read([key, table.require("question", "column"), *extras]))
    if repeated := [
        name for at, name in enumerate(names) if not name or name.casefold() in map(str.casefold, names[:at])
    ]:
        raise InputError(
            f"{path.name} has blank or repeated names ({preview(map(repr, repeated))}); give each one row."
        )
    questions = {}
    for name, *cells in zip(names, *columns, strict=True):
        question: dict[str, Any] = {key: cell for key, cell in zip(["question", *extras], cells, strict=True) if cell}
        if "kind" in question:
            question["kind"] = question["kind"].lower()
        if "options" in question:
            question["options"] = _options(question["options"])
        questions[name] = question
    return questions


def _options(cell: str) -> dict[str, str]:
    """ "1=Yes | 2=No", or "Yes | No" for the codes 1, 2 and so on."""
    labels = [each.strip() for each in re.split(r"[|\n]" if re.search(r"[|\n]", cell) else ";", cell) if each.strip()]
    coded = [match for label in labels if (match := re.fullmatch(r"(-?\d+)\s*=\s*(.+)", label))]
    if len(coded) == len(labels):
        return {match[1]: match[2] for match in coded}
    return {str(at): label for at, label in enumerate(labels, 1)}
