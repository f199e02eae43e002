"""The variance engine: a statistic is a function of the replicate weights, and a subgroup is a mask."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

MOST_GROUPS = 500  # random groups, where there are no PSUs; a standard error is then good to about 3%


@dataclass(frozen=True)
class Replicates:
    """Replicate weights, kept as a factor per sampling unit. Replicate 0 is the full sample."""

    weights: np.ndarray  # per respondent
    units: np.ndarray  # each respondent's sampling unit
    unit_strata: np.ndarray  # each unit's stratum
    factors: np.ndarray  # (1 + replicates, units)
    scales: np.ndarray  # each replicate's part in the variance
    method: str
    lonely_strata: tuple[str, ...] = ()

    def domain(self, mask: np.ndarray) -> "Domain":
        return Domain(self, mask & (self.weights > 0))

    def std_error(self, values: np.ndarray) -> np.ndarray:
        """The standard error of a statistic, from its value in every replicate, centred on the full sample's."""
        return np.sqrt(np.tensordot(self.scales, (values[1:] - values[0]) ** 2, axes=1))


@dataclass(frozen=True)
class Domain:
    """Some respondents within the whole design. Dropping the others first would misstate the variance."""

    replicates: Replicates
    mask: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def df(self) -> int:
        """Degrees of freedom: the sampling units that hold a member, less their strata."""
        units = np.unique(self.replicates.units[self.rows])
        return len(units) - len(np.unique(self.replicates.unit_strata[units]))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Weighted means of a column or of several, in every replicate."""
        return self._average(values[self.rows])

    def table(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The expected joint distribution of two sets of option probabilities, in every replicate."""
        return self._average(first[self.rows, :, None] * second[self.rows, None, :])

    def histogram(self, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Weighted totals of `values` per bin, in every replicate."""
        design, rows = self.replicates, self.rows
        cells = sparse.coo_array(
            (design.weights[rows] * values[rows], (design.units[rows], bins[rows])),
            shape=(design.factors.shape[1], bins.max() + 1),
        )
        return design.factors @ cells.tocsc()

    @cached_property
    def _by_unit(self) -> sparse.csc_array:
        design = self.replicates
        parts = (design.weights[self.rows], design.units[self.rows], np.arange(self.n + 1))
        return sparse.csc_array(parts, shape=(design.factors.shape[1], self.n))

    def _average(self, values: np.ndarray) -> np.ndarray:
        factors = self.replicates.factors
        totals = factors @ (self._by_unit @ values.reshape(self.n, int(np.prod(values.shape[1:]))))
        return ratio(totals, (factors @ self._by_unit.sum(axis=1))[:, None]).reshape(len(factors), *values.shape[1:])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN where bottom is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def jackknife(
    weights: np.ndarray, ids: np.ndarray, strata: np.ndarray | None = None, psus: np.ndarray | None = None
) -> Replicates:
    """The stratified delete-one-PSU jackknife (Rust and Rao 1996), as R's `as.svrepdesign(type="JKn", mse=TRUE)`.

    Without PSUs, respondents are dealt into seeded random groups in the order of their ids, so that the order of
    the rows does not matter. A stratum's only PSU is dropped with nothing reweighted, which sets it against the
    whole sample and errs on the wide side.

    >>> design = jackknife(np.ones(4), np.arange(4))
    >>> design.std_error(design.domain(np.ones(4, bool)).means(np.array([1.0, 1, 0, 0]))).round(4).item()
    0.2887
    """
    names, stratum = np.unique(np.zeros(len(ids)) if strata is None else strata.astype(str), return_inverse=True)
    psu = _random_groups(ids, stratum) if psus is None else np.unique(psus.astype(str), return_inverse=True)[1]
    _, first, units = np.unique(stratum * (psu.max() + 1) + psu, return_index=True, return_inverse=True)
    unit_strata = stratum[first]
    size = np.bincount(unit_strata)[unit_strata]
    factors = np.where(unit_strata[:, None] == unit_strata, size / np.maximum(size - 1, 1), 1.0)
    np.fill_diagonal(factors, 0)
    grouped = len(first) < len(ids)
    unit = "PSU" if psus is not None else "random group" if grouped else "respondent"
    method = f"{'stratified ' if len(names) > 1 else ''}jackknife over {len(first):,} {unit}s"
    lonely = names[unit_strata[(size == 1) & (np.bincount(units, weights) > 0)]] if strata is not None else ()
    scales = np.where(size > 1, (size - 1) / size, 1.0)
    return Replicates(
        weights, units, unit_strata, np.vstack([np.ones(len(first)), factors]), scales, method, tuple(map(str, lonely))
    )


def _random_groups(ids: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    shuffled = np.random.default_rng(0).permutation(np.argsort(ids.astype(str)))
    order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    groups = np.maximum(np.bincount(stratum) * MOST_GROUPS // len(ids), 2)
    return np.argsort(order) % groups[stratum]
