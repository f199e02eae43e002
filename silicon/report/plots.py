"""The kinds of plot that sections share."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

# Okabe and Ito's palette, which colour-blind readers can tell apart. Shapes repeat the distinction for print.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")


def intervals(axes: Any, labels: Sequence[str], series: Mapping[str, pd.DataFrame], percent: bool = False) -> None:
    """A line per label, with each series' estimate and interval. A series has a row per label."""
    looks = cycle(zip(COLOURS, "Ds^vPX", strict=True))
    for index, (name, rows) in enumerate(series.items()):
        colour, marker = ("#222222", "o") if name == "human" else next(looks)
        y = np.arange(len(labels)) + (index - (len(series) - 1) / 2) * 0.5 / len(series)
        scale = 100 if percent else 1
        axes.hlines(y, rows["conf_low"] * scale, rows["conf_high"] * scale, color=colour)
        axes.plot(rows["estimate"] * scale, y, marker, color=colour, markersize=5, label=name, clip_on=False)
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, 34, max_lines=2) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    if len(series) > 1:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=min(len(series), 3), frameon=False)


def heat_map(axes: Any, table: pd.DataFrame, title: str) -> None:
    """Values from 0 to 1, each written in its cell."""
    axes.imshow(table.to_numpy(float), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_title(title, loc="left")
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(table.shape[0]), table.index)
    axes.spines[:].set_visible(False)
    for (y, x), value in np.ndenumerate(table.to_numpy(float)):
        if not np.isnan(value) and table.shape[1] <= 15:
            axes.text(x, y, f"{value:.2f}", ha="center", va="center", color="white" if value > 0.6 else "black")
