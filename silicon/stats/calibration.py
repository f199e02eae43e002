"""Maps from a model's answers to the humans', and how far a model is from needing one."""

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import softmax

from silicon.stats.correction import effective_size
from silicon.stats.replicates import ratio

FLOOR = 1e-6  # the least probability whose logarithm is taken
# Prior standard deviations, which centre the scaling on leaving the probabilities alone.
INTERCEPT_SD, SLOPE_SD, OWN_SLOPE_SD = 3.0, 5.0, 0.2


def fit_scaling(probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Intercepts a and slopes b of softmax(a + b log p), with each option's slope held near the common one.

    This is vector scaling (Guo et al. 2017) by weighted maximum likelihood with a ridge penalty.
    """
    logs, counts, width = _logs(probabilities), _as_counts(weights), truth.shape[1]
    spread = np.r_[np.full(width, INTERCEPT_SD), np.full(width, OWN_SLOPE_SD), SLOPE_SD]
    given = np.asfortranarray(truth * counts[:, None])

    def unpack(free: np.ndarray) -> np.ndarray:
        return np.array([free[:width], 1 + free[width:-1] + free[-1]])

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = _softmax(logs, unpack(free))
        excess = counts[:, None] * fitted - given
        by_slope = (excess * logs).sum(axis=0)
        gradient = np.concatenate([excess.sum(axis=0), by_slope, [by_slope.sum()]]) + free / spread**2
        return ((free / spread) ** 2).sum() / 2 - (given * np.log(fitted + 1e-300)).sum(), gradient

    return unpack(minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B", tol=1e-10).x)


def scaled(probabilities: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    return _softmax(_logs(probabilities), parameters)


def fit_confusion(drawn: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance of each human answer (column) given each drawn one (row).

    Every row also holds one imagined respondent per option, who answers as the humans do overall.

    >>> fit_confusion(np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 0, 1, 1]], np.ones(4)).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    table, width = drawn.T @ (_as_counts(weights)[:, None] * truth), truth.shape[1]
    table = table + width * (table.sum(axis=0) + 1 / width) / (table.sum() + 1)
    return table / table.sum(axis=1, keepdims=True)


def fit_line(predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The intercept and slope of the weighted least-squares line. Constant predictions get a flat one."""
    centre, level = np.average(predicted, weights=weights), np.average(truth, weights=weights)
    spread = predicted - centre
    slope = np.sum(weights * spread * truth) / np.sum(weights * spread**2) if np.ptp(predicted) else 0.0
    return np.array([[level - slope * centre], [slope]])


def isotonic_bins(probability: np.ndarray, chose: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Bins in which the observed share rises with the probability, so that no bin width need be chosen."""
    rank = np.unique(probability, return_inverse=True)[1]
    totals = np.bincount(rank, weights)
    starts = isotonic_regression(np.bincount(rank, weights * chose) / totals, weights=totals).blocks
    return np.searchsorted(starts, rank, side="right") - 1


def brier_parts(score: np.ndarray, chose: np.ndarray, everybody: np.ndarray) -> np.ndarray:
    """Reliability, resolution and uncertainty, with score = reliability − resolution + uncertainty.

    `chose` and `everybody` are weighted totals per isotonic bin (Dimitriadis, Gneiting and Jordan 2021).

    >>> brier_parts(np.array(0.04), np.array([0, 5]), np.array([5, 5])).round(4).tolist()
    [0.04, 0.25, 0.25]
    """
    total = everybody.sum(axis=-1)
    share = ratio(chose.sum(axis=-1), total)
    uncertainty = share * (1 - share)
    resolution = ratio(np.nansum(ratio(chose**2, everybody), axis=-1), total) - share**2
    return np.array([score + resolution - uncertainty, resolution, uncertainty])


def correlation_moments(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The columns whose means `pooled_correlation` needs."""
    return np.stack([first, second, first**2, second**2, first * second], axis=1)


def pooled_correlation(moments: np.ndarray) -> np.ndarray:
    """Σ covariances / sqrt(Σ variances × Σ variances), summed over options. With two options it is Pearson's r."""
    first, second, first2, second2, product = np.moveaxis(moments, -2, 0)
    spreads = [
        np.where(np.isclose(square, mean**2, rtol=1e-10, atol=0), 0, square - mean**2).sum(axis=-1)
        for mean, square in ((first, first2), (second, second2))
    ]
    return ratio((product - first * second).sum(axis=-1), np.sqrt(spreads[0] * spreads[1]))


def _logs(probabilities: np.ndarray) -> np.ndarray:
    """Stored column by column, since sums over a few options are then several times quicker."""
    return np.log(np.asfortranarray(probabilities).clip(FLOOR))


def _softmax(logs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    return softmax(parameters[0] + parameters[1] * logs, axis=1)


def _as_counts(weights: np.ndarray) -> np.ndarray:
    """Weights that add up to the effective sample size, so that a penalty means the same at any scale."""
    return weights * effective_size(weights) / weights.sum()
