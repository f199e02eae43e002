"""95% intervals where the estimate plus or minus two standard errors would not cover."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chndtr, chndtrinc, expit, logit, ndtr, stdtrit

from silicon.stats.replicates import Domain


class Length(NamedTuple):
    """A sum of squares or of absolute values, which sampling error can only inflate."""

    values: np.ndarray  # in every replicate
    noise: float  # what sampling alone would give if every part were truly zero
    low: float
    high: float


@cache
def critical(df: int, tests: int = 1) -> float:
    """Student's t for a 95% interval that holds for `tests` statistics at once (Bonferroni).

    >>> round(critical(10), 3)
    2.228
    """
    return float(stdtrit(df, 1 - 0.025 / tests)) if df > 0 else np.nan


def proportion_interval(share: float, error: float, domain: Domain) -> tuple[float, float]:
    """A logit interval, as R's `svyciprop(method="xlogit")`."""
    if min(share, 1 - share) > 1e-12:
        margin = critical(domain.df) * error / (share * (1 - share))
        return expit(logit(share) - margin), expit(logit(share) + margin)
    # Nobody, or everybody: the replicates do not vary, so take the exact bound for the effective sample size.
    reach = 1 - 0.025 ** (1 / domain.effective_n)
    return (0.0, reach) if share < 0.5 else (1 - reach, 1.0)


def sum_of_squares(parts: np.ndarray, domain: Domain, free: int) -> Length:
    """Σ parts², of which `free` vary independently, with an interval that allows for its upward bias.

    The sum is treated as a scaled noncentral χ², whose mean exceeds the truth by the parts' design variances. The
    scale is their variance along the observed direction, and at least their average (after Rao and Scott 1981).
    """
    values = np.einsum("ri,ri->r", parts, parts)
    errors = domain.replicates.std_error
    total, noise = float(values[0]), float((errors(parts) ** 2).sum())
    if not (noise > 1e-24 and domain.df > 0):
        known = total if noise <= 1e-24 else np.nan
        return Length(values, noise, known, known)
    along = float(errors(parts @ parts[0]) ** 2 / total) if total > 0 else 0.0
    scale, t = max(along, noise / max(free, 1)), critical(domain.df)
    observed, df = total / scale, noise / scale
    if observed > 400 + 4 * df:  # far from zero the root is as good as normal, and the inversion is slow
        root = np.sqrt(observed - df + 1)
        return Length(values, noise, scale * max(root - t, 0) ** 2, max(scale * (root + t) ** 2, total))
    tail, central = max(ndtr(-t), 1e-12), chndtr(observed, df, 0)
    low, high = (scale * chndtrinc(observed, df, p) if central > p else 0.0 for p in (1 - tail, tail))
    # A sum that is smaller than noise usually gives is luck, and no proof of an exact zero.
    return Length(values, noise, min(low, total), max(high, total, scale * t**2))


def sum_of_sizes(parts: np.ndarray, domain: Domain) -> Length:
    """Σ |parts|, with the interval's lower end moved down by the bias of the parts that are near zero."""
    values = np.abs(parts).sum(axis=1)
    errors = domain.replicates.std_error(parts)
    z = np.abs(parts[0]) / np.where(errors > 0, errors, 1)
    bias = (errors * (np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 2 * z * ndtr(-z))).sum()  # of a folded normal
    margin = critical(domain.df) * domain.replicates.std_error(parts @ np.where(parts[0] < 0, -1.0, 1.0))
    noise = np.sqrt(2 / np.pi) * errors.sum()
    return Length(values, noise, np.maximum(values[0] - bias - margin, 0), values[0] + margin)
