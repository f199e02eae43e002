"""What a section of the report is made of. All text is plain text: the page escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1  # the rest are numbers


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    caption: str
    draw: Callable[["Canvas"], None]  # called only if the figure is wanted
    size: tuple[float, float] = (7.5, 3.0)  # inches


@dataclass(frozen=True)
class Verbatim:
    text: str
    caption: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["str | Table | Figure | Verbatim | Section"]  # a str is a paragraph
    findings: Sequence[str] = field(default_factory=list)  # sentences for the first screen and the terminal


def interval(row: Any, style: str = ".2f") -> str:
    """A row of the estimates as "0.52 (0.50 to 0.55)"."""
    if pd.isna(row.estimate):
        return f"undefined: {row.note}"
    bounds = "" if pd.isna(row.conf_low) else f" ({row.conf_low:{style}} to {row.conf_high:{style}})"
    return f"{row.estimate:{style}}{bounds}".replace("-", "−")
