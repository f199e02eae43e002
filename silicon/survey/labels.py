"""What a file's labels say once the interviewer's marks are off, and whether they form a scale."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from silicon.survey.answers import code, number
from silicon.survey.table import Column, categorical

_PREFIX = re.compile(r"(-?\d+)\.\s+(\S.*)", re.DOTALL)
_NUMBERED = re.compile(r"(-?\d+)(\.\s+|[.:)=]\s*(?=[^\d\s]))")
_MARKS = re.compile(r"\s*(?:[({\[<]\s*(?:vol(?:unteered)?\b|specify|do not read)[^)}\]>]*[)}\]>]|\bSPECIFY\b)", re.I)
_HEADING = re.compile(r"^(?:(?:PRE|POST|PRE-?POST|SUMMARY|(?:FTF|WEB) ONLY|(?:FTF )?CASI ?/ ?WEB)\b[\s:-]*)+")

# How answers on a one-sided scale begin, strongest first.
_DEGREES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(extremely|always|all|excellent|completely)\b",
        r"^(very|often|most|a great deal)\b|(?<!not )\ba lot\b",
        r"^(somewhat|sometimes|some|fairly|moderately|pretty|good|a fair amount|about half)\b",
        r"^(not too|not very|not much|not so|slightly|hardly|rarely|seldom|only|fair|a few)\b|\ba little\b",
        r"^(never|none|nothing|poor)\b|\bnot\b.*\bat all\b",
    )
]
_EXTREME = re.compile(r"\b(strongly|strong|very|extremely|much|definitely)\b", re.IGNORECASE)


def plain_label(value: str, label: str) -> str:
    """A value label without its code and marks: "-9. Refused" is "Refused", and "Other {SPECIFY}" is "Other"."""
    label = label.strip()
    if (match := _NUMBERED.match(label)) and (match[2].startswith(". ") or int(match[1]) == number(value)):
        label = label[match.end() :]
    return " ".join(_MARKS.sub("", label).split()) or label


def plain_question(name: str, label: str) -> str:
    """A variable's label without its name or section: "SATISFY. All in all, ..." is "All in all, ..."."""
    first, _, rest = label.partition(". ")
    if rest and " " not in first and name.casefold().startswith(first.casefold()):
        label = rest
    return " ".join(_HEADING.sub("", label).split()) or label


def with_codes(column: Column) -> Column:
    """Where cells hold labels such as "1. Democrat", as a spreadsheet or a factor has them, their codes."""
    texts = list(column.codes.categories)
    found = {text: match for text in (*texts, *column.levels) if (match := _PREFIX.fullmatch(text))}
    if len(found) < 2 or any(text not in found and text not in ("", "NA") and number(text) is None for text in texts):
        return column
    labels = {code(int(match[1])): match[2] for match in found.values()}
    if len(labels) < len(found):
        return column
    spellings = [code(int(found[text][1])) if text in found else text for text in texts]
    return replace(
        column, codes=categorical(column.codes.codes, spellings), value_labels=labels, levels=(), ordered=False
    )


def one_spelling(column: Column) -> Column:
    """Typed answers that differ only in case, spacing or a full stop, all in their commonest spelling."""
    texts = list(column.codes.categories)
    keys = [" ".join(normalize("NFKC", text).casefold().split()).removesuffix(".") for text in texts]
    keys = [key if len(key) > 1 else text for key, text in zip(keys, texts, strict=True)]  # "a" and "A" may be codes
    if len(set(keys)) == len(keys):
        return column
    counts = np.bincount(column.codes.codes, minlength=len(texts))
    commonest = {keys[at]: texts[at] for at in sorted(range(len(texts)), key=lambda at: (counts[at], texts[at]))}
    return replace(column, codes=categorical(column.codes.codes, [commonest[key] for key in keys]))


def form_scale(labels: Sequence[str]) -> bool:
    """Whether the labels run from much to little, or from one extreme to the other."""
    if len(labels) < 3:
        return False
    ranks = [next((at for at, degree in enumerate(_DEGREES) if degree.search(label)), -1) for label in labels]
    steps = {(second > first) - (second < first) for first, second in pairwise(ranks)}
    if min(ranks) >= 0 and steps in ({1}, {-1}):
        return True
    extremes = [match[1].casefold() if (match := _EXTREME.search(label)) else None for label in labels]
    return len(labels) > 3 and extremes[0] is not None and extremes[0] == extremes[-1] not in extremes[2:-2]


def halves(scale: Sequence[str], labels: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """A scale's two sides, and its middle if it has one, named by their outermost labels."""
    half = len(scale) // 2
    parts = [(scale[0], scale[:half]), (scale[half], scale[half : len(scale) - half]), (scale[-1], scale[-half:])]
    return {labels[named]: tuple(codes) for named, codes in parts if codes}
