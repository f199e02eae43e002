"""Which codes are not answers, and why."""

import re

from silicon.survey.answers import number
from silicon.survey.files import Column

_PATTERNS = {
    "don't know": r"don.?t know|do not know|dk|haven.?t thought",
    "refused": r"refused|refusal|rf",
    "inapplicable": r"inapplicable|inap|iap|not applicable",
    "not asked": r"not asked|no post|unit nonresponse",
    "no answer": r"no answer|na|n/a|nan|missing|not ascertained|skipped",
}
_LABELS = {reason: re.compile(rf"(?:{pattern})\b", re.IGNORECASE) for reason, pattern in _PATTERNS.items()}


def plain_label(code: str, label: str) -> str:
    """A value label without the code that some surveys put before it: "-9. Refused" is "Refused"."""
    return re.sub(rf"^{re.escape(code)}\.\s+", "", label.strip())


def missing_reasons(column: Column) -> dict[str, str]:
    """The reason for each code of this variable that is not an answer."""
    codes = {*column.codes.categories, *column.value_labels}
    reasons = {"": "no answer"}
    for code in codes - {""}:
        label = plain_label(code, column.value_labels.get(code, code))
        named = next((reason for reason, pattern in _LABELS.items() if pattern.match(label)), None)
        # Surveys number their missing codes down from -1. A scale that runs below zero also runs through it.
        below_scale = (number(code) or 0) in range(-9, 0) and not {"-1", "0", "1"} <= codes
        if named or below_scale or code in column.declared_missing:
            reasons[code] = named or "no answer"
    return reasons
