"""A figure of panels side by side that share their lines."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from silicon.report.blocks import Figure
from silicon.report.plots import INK, height, intervals


class Panel(NamedTuple):
    measure: str
    series: Mapping[str, Sequence[Any]]  # name -> a row of the estimates, or None, for each line
    percent: bool = False
    rule: float | None = None  # where to draw a line to judge by


def side_by_side(name: str, caption: str, labels: Sequence[str], *panels: Panel) -> Figure:
    size = 7.5, height(len(labels), max(len(each.series) for each in panels))
    return Figure(name, caption, partial(_draw, labels, panels), size)


def _draw(labels: Sequence[str], panels: Sequence[Panel], canvas: Any) -> None:
    for at, axes in enumerate(canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]):
        panel = panels[at]
        if panel.rule is not None:
            axes.axvline(panel.rule, color=INK, linewidth=0.8)
        intervals(axes, labels, panel.series, panel.percent)
        axes.set_xlabel(panel.measure)
        if len(panels) > 1 and (legend := axes.get_legend()):  # one for the figure, since a panel is too narrow
            if not at:
                canvas.legend(
                    legend.legend_handles, list(panel.series), loc="outside upper center", ncols=5, frameon=False
                )
            legend.remove()
