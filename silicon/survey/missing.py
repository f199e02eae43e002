"""Which codes are not answers, and why."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from silicon.survey.answers import number
from silicon.survey.labels import plain_label
from silicon.survey.table import Column

Reason = Literal["don't know", "refused", "inapplicable", "not asked", "no answer"]

_PHRASES = {
    "don't know": r"don.{0,3}t know|do not know|dk|can.{0,3}t choose|cannot choose|don.{0,3}t recogni[sz]e"
    r"|haven.{0,3}t thought(?: much)?(?: about (?:this|it))?|can.{0,3}t remember|other\b.* as: dk|dk selected by r",
    "refused": r"refused(?: to answer)?|refusal|ref|rf|(?:i )?prefer not to (?:say|answer)|declined to answer"
    r"|other\b.* as: rf|rf selected by r",
    "inapplicable": r"inapplicable|inap|iap|not applicable|does not apply|legitimate skip|not in universe",
    "not asked": r"not asked|no post\b.*|unit nonresponse|deleted due to\b.*|not available in this (?:year|release)",
    "no answer": r"no answer|no response|did not answer|not answered|#?n\.?a\.?|nan|<na>|null|\.|missing(?: data)?"
    r"|not ascertained|skipped(?: on web)?|web blank|uncodeable|uncodable|#(?:div/0|value|ref|num|null)!|#name\?",
}
_WHOLE = {reason: re.compile(phrase, re.IGNORECASE) for reason, phrase in _PHRASES.items()}
_START = {reason: re.compile(rf"(?:{phrase})(?!\w)", re.IGNORECASE) for reason, phrase in _PHRASES.items()}
_UNSURE = re.compile(r"not sure|unsure|unknown", re.IGNORECASE)
_ASIDES = re.compile(r"\(.*|^\.[a-z]:|^(?:ftf|web) only:", re.IGNORECASE)
_JOINS = re.compile(r"[/,;&]| or | and ", re.IGNORECASE)
_NINES = re.compile(r"9*[89]|9+7")
_LOW = re.compile(r"-(?:[1-9]|([6-9])\1*[6-9]|100)")  # -1 to -9, -88, -99, -998 and so on


def missing_reasons(column: Column, stated: Mapping[str, str] | None = None) -> dict[str, str]:
    """The reason for each code that is not an answer. `stated` has the codes that the survey keeps for them."""
    stated = stated or {}
    reasons, values = {"": "no answer"}, {}
    for code in {*column.codes.categories, *column.value_labels, *column.levels} - {""}:
        label = plain_label(code, column.value_labels[code]) if code in column.value_labels else code
        value = number(code)
        if code in column.declared_missing or code in stated:
            reasons[code] = _suggested(label) or stated.get(code, "no answer")
        elif (value is None or label != code) and (reason := named_reason(code, label)):
            reasons[code] = reason
        elif value is not None:
            values[code] = value
    for code in _below_scale(values, any(each.startswith("-") for each in reasons)):
        reasons[code] = _suggested(plain_label(code, column.value_labels.get(code, ""))) or "no answer"
    return reasons | dict.fromkeys(_above_scale(values, column), "no answer")


@lru_cache(maxsize=4096)
def named_reason(code: str, label: str) -> str | None:
    """The reason that a whole label names. "Missing persons" and "NA yes" only start like one."""
    if len(label) > 100:
        return None
    label = re.sub(r"(?i)\bn/a\b", "NA", _ASIDES.sub("", label))
    parts = [label] if label.startswith("#") else [part.strip() for part in _JOINS.split(label)]
    found = [next((reason for reason, phrase in _WHOLE.items() if phrase.fullmatch(part)), None) for part in parts]
    if all(found):
        return found[0]
    if _NINES.fullmatch(code) or code == "888":  # where surveys put missing answers, so the first words are enough
        if _START["don't know"].match(label.strip()) or (len(code) > 1 and _UNSURE.match(label)):
            return "don't know"
        return found[0]
    return None


def _suggested(label: str) -> str | None:
    """The reason for a code that is known to be missing."""
    label = _ASIDES.sub("", label).strip()
    return next((reason for reason, phrase in _START.items() if label != "." and phrase.match(label)), None)


def _below_scale(values: dict[str, float], others_missing: bool) -> list[str]:
    """Surveys number their missing codes down from -1, but a scale or a quantity may run below zero too."""
    negative = {code: -value for code, value in values.items() if value < 0}
    if reach := max((depth for code, depth in negative.items() if not _LOW.fullmatch(code)), default=0):
        return [code for code, depth in negative.items() if depth > max(2 * reach, 6)]
    top = max(values.values(), default=0)
    for reach in sorted(negative.values(), reverse=True):
        beyond = [code for code, depth in negative.items() if depth > reach]
        alone = not beyond and not others_missing
        dense = len(negative) - len(beyond) > 0.6 * reach
        # A scale is about as long on each side of zero. The room is for points that nobody chose.
        balanced = reach - 2 <= top <= reach + 2 * alone if "0" in values else top == reach and (alone or reach > 2)
        if dense and balanced:
            return beyond
    return list(negative)


def _above_scale(values: dict[str, float], column: Column) -> list[str]:
    """An unlabelled 99 or 999 far above a short scale. An age of 99 is not: other ages come near it."""
    high = [code for code in values if len(code) > 1 and _NINES.fullmatch(code) and code not in column.value_labels]
    rest = [value for code, value in values.items() if code not in high]
    if not high or not rest or not all(value.is_integer() for value in rest):
        return []
    return [code for code in high if far_above(code, max(rest))]


def far_above(code: str, highest: float) -> bool:
    """Whether a code is 99 beside a short scale, 999 beside ages or percentages, 9999 beside years, or the like."""
    return bool(_NINES.fullmatch(code)) and highest <= {2: 12, 3: 120, 4: 2100}.get(len(code), -1)
