"""A file's column, with or without an instrument's definition, as an item and its human answers."""

import numpy as np
import pandas as pd

from silicon.errors import InputError, preview
from silicon.survey.answers import Answers, Item, Kind, code_order, number
from silicon.survey.files import Column, factorize
from silicon.survey.instrument import ItemDefinition
from silicon.survey.missing import missing_reasons, plain_label

MOST_POINTS = 12  # more unlabelled numbers than this are a quantity, not a set of options
MOST_OPTIONS = 100  # more distinct texts than this are free text


def inferred_answers(column: Column) -> Answers:
    """The answers to a variable that no instrument describes, from the file's own labels."""
    reasons = missing_reasons(column)
    labels = {code: plain_label(code, label) for code, label in column.value_labels.items() if code not in reasons}
    codes = sorted({*column.codes.categories, *labels} - set(reasons), key=code_order)
    kind = _kind(codes, labels)
    if kind == "ordered":
        codes = [str(point) for point in range(int(codes[0]), int(codes[-1]) + 1)]
    item = Item(
        column.name,
        kind,
        label=column.label,
        question=column.label,
        options={code: labels.get(code, code) for code in codes} if kind in ("nominal", "ordered") else labels,
        scale=tuple(codes) if kind == "ordered" else (),
        columns=frozenset([column.name.casefold()]),
        coded=bool(labels),
    )
    return Answers.from_codes(item, column.codes, _per_row(column.codes, reasons))


def defined_answers(name: str, column: Column, definition: ItemDefinition) -> Answers:
    """The answers to an instrument's item. A code that the instrument does not expect is an error."""
    ordered = definition.kind == "ordered"
    item = Item(
        name,
        definition.kind,
        label=definition.label or column.label,
        question=definition.question or column.label,
        options=definition.options,
        scale=definition.scale or (tuple(definition.options) if ordered else ()),
        sides=definition.sides,
        limits=definition.limits,
        stem=definition.stem,
        spellings=definition.spellings,
        columns=frozenset([column.name.casefold()]),
        related=frozenset(each.casefold() for each in definition.related),
    )
    merged = {old: new for new, olds in definition.merge.items() for old in olds}
    reasons = {code: why for code, why in missing_reasons(column).items() if merged.get(code, code) not in item.options}
    reasons |= definition.missing
    answered = [code for code in column.codes.categories if code not in reasons]
    if strays := [code for code in answered if not accepts(item, merged.get(code, code))]:
        raise InputError(
            f"{column.name} holds {preview(strays)}, which the instrument's item '{name}' does not allow; "
            "check that the instrument is for this file, or list them under `missing`."
        )
    return Answers.from_codes(
        item, factorize(_per_row(column.codes, merged, keep=True)), _per_row(column.codes, reasons)
    )


def accepts(item: Item, code: str) -> bool:
    """Whether the code is a possible answer."""
    if item.kind != "numeric":
        return item.kind == "text" or code in item.options
    value, (low, high) = number(code), item.limits or (-np.inf, np.inf)
    return value is not None and low <= value <= high


def _per_row(codes: pd.Categorical, mapping: dict[str, str], keep: bool = False) -> np.ndarray:
    return np.array([mapping.get(code, code if keep else "") for code in codes.categories], dtype=object)[codes.codes]


def _kind(codes: list[str], labels: dict[str, str]) -> Kind:
    if len(labels) == len(codes):
        return "nominal"  # nothing in a file says that labelled codes are in order
    if any(number(code) is None for code in codes):
        return "nominal" if len(codes) <= MOST_OPTIONS else "text"
    if not all(code.lstrip("-").isdecimal() for code in codes):
        return "numeric"
    low, high = int(codes[0]), int(codes[-1])
    if labels:
        return "ordered" if high - low < MOST_POINTS else "numeric"
    return "nominal" if len(codes) <= MOST_POINTS and (low <= 1 or high <= MOST_POINTS) else "numeric"
