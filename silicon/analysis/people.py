"""people.csv: each person's mean scores, for the user's own models."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from silicon.errors import InputError
from silicon.evaluate.pooled import METRICS, Pool
from silicon.spreadsheet import guard

NAME = "people.csv"


def write_people(folder: Path, ids: np.ndarray, pools: Mapping[str, Pool]) -> None:
    if (path := folder / NAME).exists() and not _is_ours(path):
        raise InputError(f"The scores would overwrite your own {path}; move it, or give another --out.")
    tables, ids = [], np.array([guard(each) for each in ids])
    for name, pool in pools.items():
        counts = (~np.isnan(pool.scores[0])).sum(axis=1)
        means = dict(zip(METRICS, np.nansum(pool.scores, axis=2) / np.maximum(counts, 1), strict=True))
        tables.append(pd.DataFrame({"id": ids, "source": guard(name), "answers": counts, **means})[counts > 0])
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(tables).to_csv(path, index=False, float_format="%.6g")


def remove_people(folder: Path) -> None:
    """An earlier analysis's scores would stand beside estimates that they do not belong to."""
    if (path := folder / NAME).is_file() and _is_ours(path):
        path.unlink()


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline().rstrip() == ",".join(["id", "source", "answers", *METRICS]).encode()
