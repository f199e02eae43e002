"""The estimates, with what a reader needs to know about them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Variable:
    label: str
    question: str = ""
    kind: str = "nominal"
    options: dict[str, str] = field(default_factory=dict)
    scale: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Result:
    """What every analysis returns. `estimates` is the table in estimates.csv; printing gives a summary."""

    estimates: pd.DataFrame
    variables: dict[str, Variable]
    about: dict[str, Any]  # "data", "design" and "sources", and whatever else a step records for its sections
    notes: list[str] = field(default_factory=list)
    examples: list[dict[str, str]] = field(default_factory=list)
    title: str = "Synthetic and human answers compared"
    description: str = ""
    path: Path | None = None  # the report, or estimates.csv if there is none, once saved

    @classmethod
    def merge(cls, results: Sequence["Result"]) -> "Result":
        """One result from several steps. Where two give the same row, the first stands."""
        estimates = pd.concat([each.estimates for each in results], ignore_index=True)
        return cls(
            estimates.drop_duplicates(list(estimates.loc[:, :"term"]), ignore_index=True),
            {name: variable for each in results for name, variable in each.variables.items()},
            {key: value for each in results for key, value in each.about.items()},
            list(dict.fromkeys(note for each in results for note in each.notes)),
            [example for each in results for example in each.examples],
        )

    def select(self, **where: str | Sequence[str]) -> pd.DataFrame:
        """The rows with these values in the key columns, such as `select(metric="share", item="vote")`."""
        rows = self.estimates
        for column, wanted in where.items():
            rows = rows[rows[column].isin([wanted] if isinstance(wanted, str) else wanted)]
        return rows

    def label(self, item: str, option: str = "") -> str:
        """An item's label, or one of its options'."""
        variable = self.variables.get(item, Variable(item))
        return variable.options.get(option, option) if option else variable.label

    def save(self, folder: str | os.PathLike[str], report: bool = True) -> "Result":
        """Write estimates.csv, report.html and figures/."""
        from silicon.report.page import write_report

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.estimates.to_csv(folder / "estimates.csv", index=False, float_format="%.8g")
        return replace(self, path=write_report(self, folder) if report else folder / "estimates.csv")

    def __repr__(self) -> str:
        from silicon.report.page import summary

        return summary(self)
