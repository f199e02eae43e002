"""Calibrated answers as the long table that `compare` reads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from silicon.survey import ABSENT, Answers

COLUMNS = ["id", "item", "option", "probability", "value", "source", "status"]


def long_table(answers: Mapping[str, Answers], ids: np.ndarray, source: str) -> pd.DataFrame:
    """A row per respondent and option, or one with the number or the reason why there is no answer."""
    pieces = []
    for name, each in answers.items():
        rows, failed = np.flatnonzero(each.valid), np.flatnonzero(~each.valid & (each.reason != ABSENT))
        if each.item.categorical:
            options = np.array(list(each.item.options), dtype=object)
            cells = {"option": np.tile(options, len(rows)), "probability": each.values[rows].ravel()}
            rows = rows.repeat(len(options))
        else:
            cells = {"value": each.values[rows, 0]}
        pieces.append(pd.DataFrame({"id": ids[rows], "item": name, **cells, "status": "ok"}))
        pieces.append(pd.DataFrame({"id": ids[failed], "item": name, "status": each.reason[failed]}))
    table = pd.concat(pieces, ignore_index=True).assign(source=source).reindex(columns=COLUMNS)
    return table.astype({"option": "str"}).fillna({"option": ""})
