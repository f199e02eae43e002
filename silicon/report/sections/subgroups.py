"""The gaps within each group."""

from functools import partial
from typing import Any

import pandas as pd

from silicon.report.blocks import Figure, Section
from silicon.report.plots import intervals
from silicon.report.result import Result

ORDER = 50


def build(result: Result) -> Section | None:
    gaps = result.select(metric=["share_diff", "mean_diff"]).dropna(subset="estimate")
    grouped = gaps[gaps["group"] != ""]
    if grouped.empty:
        return None
    figures = []
    for item, rows in grouped.groupby("item", sort=False):
        option = rows.loc[(rows["estimate"].abs() * rows["n"]).idxmax(), "option"]
        rows = rows[rows["option"] == option]
        caption = result.label(item) + (
            f": the share answering “{result.label(item, option)}”." if option else ": the mean."
        )
        size = (7.5, 1 + 0.32 * rows["group"].nunique())
        figures.append(Figure(f"subgroups-{item}", caption, partial(_draw, result, rows, bool(option)), size))
    lead = "Synthetic less human within each group, for the answer on which they differ most. Zero is a match."
    return Section("Subgroups", [lead, *figures])


def _draw(result: Result, rows: pd.DataFrame, percent: bool, canvas: Any) -> None:
    sizes = rows.groupby("group", sort=False)["n"].max()
    labels = [f"{result.label(*group.split('=', 1))} (n = {n:,})" for group, n in sizes.items()]
    series = {
        source: each.set_index("group").reindex(sizes.index) for source, each in rows.groupby("source", sort=False)
    }
    axes = canvas.subplots()
    axes.axvline(0, color="#222222", linewidth=0.8)
    intervals(axes, labels, series, percent)
    axes.set_xlabel("Synthetic less human" + (" (percentage points)" if percent else ""))
