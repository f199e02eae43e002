"""Cramér's V among the humans, within each source, and across the two."""

from functools import partial
from typing import Any

import pandas as pd

from silicon.report.blocks import Figure, Section
from silicon.report.plots import heat_map
from silicon.report.result import Result

ORDER = 40
CAPTIONS = {
    "cramers_v": "Both answers are from the {} source.",
    "cramers_v_cross": "The human answer (row) with the {} answer (column).",
}


def build(result: Result) -> Section | None:
    rows = result.select(metric=list(CAPTIONS), group="")
    if rows.empty:
        return None
    asked = list(result.select(metric="share", source="human")["item"].unique())
    names = list(dict.fromkeys([*asked, *rows["item"], *rows["item2"]]))
    figures = []
    for (metric, source), pairs in rows.groupby(["metric", "source"], sort=False):
        table = pairs.pivot(index="item", columns="item2", values="estimate")
        table = table.combine_first(table.T) if metric == "cramers_v" else table
        table = table.reindex(index=[name for name in names if name in table.index], columns=asked)
        table = table.rename(index=result.label, columns=result.label)
        draw = partial(_draw, table, source if metric == "cramers_v" else f"human with {source}")
        size = (min(3.2 + 0.6 * len(asked), 9), min(1.6 + 0.28 * len(table), 9))
        figures.append(Figure(f"{metric}-{source}", CAPTIONS[metric].format(source), draw, size))
    lead = (
        "Cramér's V runs from 0, no association, to 1. Questions asked separately are independent given the "
        "backstory, so even a perfect model shows little association between two of its own answers. The fairer "
        "test sets a human answer against a synthetic one."
    )
    return Section("Associations", [lead, *figures])


def _draw(table: pd.DataFrame, title: str, canvas: Any) -> None:
    heat_map(canvas.subplots(), table, f"Cramér's V: {title}")
