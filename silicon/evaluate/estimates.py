"""The one result table, and the intervals in it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from silicon.stats.replicates import Domain

KEY = ["source", "metric", "item", "item2", "option", "group", "versus", "term"]
COLUMNS = [*KEY, "estimate", "std_error", "conf_low", "conf_high", "n", "note"]
_BLANK = dict.fromkeys([*KEY, "note"], "")

ANY, UNIT, SIGNED = (-np.inf, np.inf), (0.0, 1.0), (-1.0, 1.0)


class Estimates:
    """Collects statistics, each given as its value in every replicate."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []

    def add(
        self,
        source: str,
        metric: str,
        values: np.ndarray,
        domain: Domain,
        *,
        bounds: tuple[float, float] = ANY,
        proportion: bool = False,
        undefined: str = "",
        note: str = "",
        **key: str,
    ) -> None:
        """Add a row. `undefined` is the reason to give if the value is NaN. A proportion gets a logit interval."""
        estimate, error = float(values[0]), float(domain.replicates.std_error(values))
        low = high = np.nan
        if domain.n == 0:
            estimate, error, note = np.nan, np.nan, "no respondent has the answers needed"
        elif np.isnan(estimate):
            note = undefined or "undefined for these answers"
        elif np.isnan(error) or domain.df < 1:
            error, note = np.nan, "; ".join(filter(None, [note, "too few sampling units for an interval"]))
        elif proportion:
            low, high = _proportion_interval(estimate, error, domain)
        else:
            margin = stdtrit(domain.df, 0.975) * error
            low, high = max(estimate - margin, bounds[0]), min(estimate + margin, bounds[1])
        self.put(source, metric, estimate, domain.n, std_error=error, conf_low=low, conf_high=high, note=note, **key)

    def put(self, source: str, metric: str, estimate: float, n: int, **columns: str | float) -> None:
        """Add a row whose interval, if it has one, was made some other way."""
        self._rows.append({**_BLANK, "source": source, "metric": metric, "estimate": estimate, "n": n, **columns})

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=COLUMNS)


def _proportion_interval(share: float, error: float, domain: Domain) -> tuple[float, float]:
    if min(share, 1 - share) > 1e-12:
        margin = stdtrit(domain.df, 0.975) * error / (share * (1 - share))
        return expit(logit(share) - margin), expit(logit(share) + margin)
    # Nobody, or everybody: the replicates do not vary, so take the exact bound for the effective sample size.
    weights = domain.replicates.weights[domain.rows]
    reach = 1 - 0.025 ** ((weights**2).sum() / weights.sum() ** 2)
    return (0.0, reach) if share < 0.5 else (1 - reach, 1.0)
