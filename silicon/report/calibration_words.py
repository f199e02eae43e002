"""The names and phrases that a calibration's sections share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from silicon.report.blocks import Section, shown
from silicon.report.result import Result
from silicon.report.words import MOST_OPEN, group_name, title

NAMES = {
    "human": "Subsample alone",
    "corrected": "Corrected",
    "synthetic": "Raw synthetic",
    "calibrated": "Calibrated",
    "baseline:marginal": "Subsample alone",
}
MOST_FINDINGS = 3  # per section, so that the first screen stays short with many items


def mode(result: Result) -> str:
    """Which way of calibrating gave the result; "" if none did."""
    return result.about.get("calibration", {}).get("mode", "")


def group_label(result: Result, group: str) -> str:
    return group_name(result, group) if group else "Everybody"


def statistic_label(result: Result, row: Any) -> str:
    return result.label(row.item, row.option) if row.option else "Mean"


def per_item(result: Result, item: str, blocks: Sequence[Any]) -> Section:
    return Section(title(result, item), blocks, folded=len(result.about["calibration"]["items"]) > MOST_OPEN)


def style(row: Any) -> str:
    return ".1%" if row.option else ".2f"


def figure(value: float | None, form: str) -> str:
    """A number for a cell, which is blank if it is undefined."""
    return "" if value is None or pd.isna(value) else shown(value, form)
