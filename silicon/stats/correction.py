"""Prediction-powered estimates: a human subsample's, moved by what the predictions say about who it missed.

Arrays have the subsample's members on the second-last axis and statistics on the last. Any axes before those are
separate subsamples, so that an audit corrects many at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, logit, stdtrit

from silicon.stats.replicates import ratio

RIDGE = 1.0  # in respondents: keeps the fit from extrapolating to a kind of prediction that the subsample lacks
DOUBT = 2.0  # in respondents: the variance allows for this many on whom the predictions fail
RARE = 10  # an answer that fewer give has a standard error too unsteady for a logit interval


@dataclass(frozen=True)
class Correction:
    shift: np.ndarray  # to add to the subsample's own estimate
    weight: np.ndarray  # from 0, the subsample alone, to 1, the regression estimator
    slopes: np.ndarray  # (predictors, statistics), with the weight in them
    before: np.ndarray  # each member's jackknife part in the error of the subsample's own estimate
    after: np.ndarray  # and of the corrected one


def standardised(predictions: np.ndarray, usable: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Uncorrelated predictors with weighted mean 0 and variance 1. An unusable prediction becomes the mean."""
    if not (weights * usable).any():
        return np.zeros((len(weights), 0))
    kept = np.where(usable[:, None], predictions, 0)
    centred = (kept - np.average(kept, axis=0, weights=weights * usable)) * usable[:, None]
    variances, axes = np.linalg.eigh(centred.T @ (centred * weights[:, None]) / weights.sum())
    varies = variances > max(1e-10 * variances[-1], 1e-20 * np.abs(kept).max() ** 2)
    return centred @ (axes[:, varies] / np.sqrt(variances[varies]))


def mean_influence(values: np.ndarray, applies: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean over those to whom an item applies, and each member's influence on it."""
    total = (weights * applies).sum(axis=-1, keepdims=True)
    mean = ratio(((weights * applies)[..., None] * values).sum(axis=-2), total)
    stands_for = applies * np.nan_to_num(ratio(weights.sum(axis=-1, keepdims=True), total))
    return mean, (values - np.nan_to_num(mean)[..., None, :]) * stands_for[..., None]


def correct(influence: np.ndarray, predictors: np.ndarray, weights: np.ndarray) -> Correction:
    """The regression estimator's shift (Särndal, Swensson and Wretman 1992), times a tuned weight.

    `influence` has weighted mean 0 in the subsample, and `predictors` has it in the whole survey. The weight, one
    for all the statistics so that shares still add up, is the one with the least jackknife variance. At 1 the result
    is that of R's `calibrate` to the survey's totals. A member with a weight of zero is not in the subsample.

    >>> answers, ones = np.repeat([[0.0], [1], [1], [1]], 100, axis=0), np.ones(400)
    >>> mean, influence = mean_influence(answers[:200], ones[:200] > 0, ones[:200])
    >>> perfect = standardised(answers, ones > 0, ones)
    >>> mean.round(2).item(), (mean + correct(influence, perfect[:200], ones[:200]).shift).round(2).item()
    (0.5, 0.75)
    """
    n = np.maximum((weights > 0).sum(axis=-1), 1)[..., None, None]
    part = np.nan_to_num(ratio(weights, weights.sum(axis=-1, keepdims=True)))[..., None]
    drift = (part * predictors).sum(axis=-2, keepdims=True)
    centred = predictors - drift
    solved = _times(centred, np.linalg.inv(centred.mT @ (part * centred) + RIDGE / n * np.eye(centred.shape[-1])))
    slopes = solved.mT @ (part * influence)
    leverage = part * (1 + (solved * centred).sum(axis=-1, keepdims=True))
    scaled = part * np.sqrt((n - 1) / n)
    alone = influence * np.nan_to_num(ratio(scaled, 1 - part))
    residuals = influence - _times(centred, slopes)
    assisted = residuals * np.nan_to_num(ratio(scaled * (1 - solved @ drift.mT), 1 - leverage))
    gain = alone - assisted
    best = ratio((alone * gain).sum(axis=(-2, -1)), (gain**2).sum(axis=(-2, -1)))
    weight = np.nan_to_num(best).clip(0, 1)[..., None, None] * (centred.shape[-1] > 0)
    return Correction(
        -(weight * drift @ slopes)[..., 0, :], weight[..., 0, 0], weight * slopes, alone, alone - weight * gain
    )


def _times(members: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """members @ matrix, stored column by column for quick sums over the members."""
    return (matrix.mT @ members.mT).mT


def doubted(corrected: np.ndarray, alone: np.ndarray, size: np.ndarray) -> np.ndarray:
    """A corrected standard error, drawn toward the subsample's own.

    A small subsample may hold none of the model's mistakes, and would then claim to have no error at all.
    """
    doubt = np.minimum(DOUBT / size, 1)
    return np.sqrt((1 - doubt) * corrected**2 + doubt * alone**2)


def subsampling_error(parts: np.ndarray, n: np.ndarray, of: float) -> np.ndarray:
    """The standard error that comes from drawing `n` of a file's `of` respondents."""
    return np.sqrt(((parts**2).sum(axis=-2) - ratio(parts.sum(axis=-2) ** 2, n)).clip(0) * (1 - n / of))


def equal_interviews(n: float, of: int, variance_ratio: np.ndarray) -> np.ndarray:
    """How many of `of` respondents, without a model, give this fraction of the subsampling variance of `n`.

    >>> equal_interviews(300, 10**9, np.array(0.5)).round().item()
    600.0
    """
    return 1 / (1 / of + variance_ratio * (1 / n - 1 / of))


def t_bounds(value: np.ndarray, error: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    margin = stdtrit(df, 0.975) * error
    return np.array([value - margin, value + margin])


def share_bounds(share: np.ndarray, error: np.ndarray, df: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The 95% bounds of a share: on the logit scale, or Korn and Graubard's (1998) for a rare or near-universal answer.

    `size` is the largest effective sample size to believe, since a subsample that missed the few heavily weighted
    people who give a rare answer shows too small an error.

    >>> share_bounds(np.zeros(1), np.zeros(1), np.array(99), np.array(100)).round(4).tolist()
    [[0.0], [0.0362]]
    """
    inside = share.clip(1e-12, 1 - 1e-12)
    spread = inside * (1 - inside)
    bounds = expit(t_bounds(logit(inside), error / spread, df))
    rare = np.minimum(inside, 1 - inside) * size < RARE
    n = np.where(spread > 1e-11, np.fmin(ratio(spread, error**2), size), size)[rare]
    gave = n * inside[rare]
    bounds[:, rare] = betaincinv(gave, n - gave + 1, 0.025), betaincinv(gave + 1, n - gave, 0.975)
    return bounds


def difference_bounds(first: np.ndarray, second: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The bounds of first − second, recovered from each one's own (Zou and Donner 2008), so that their skew carries.

    Each is its estimate, standard error, lower and upper bound. `error`, the difference's, gives their correlation.

    >>> difference_bounds(np.array([10, 1.5, 7, 13]), np.array([0, 2, -4, 4]), np.array(2.5)).tolist()
    [5.0, 15.0]
    """
    (a, a_error, a_low, a_high), (b, b_error, b_low, b_high) = first, second
    r = np.nan_to_num(ratio(a_error**2 + b_error**2 - error**2, 2 * a_error * b_error)).clip(-1, 1)
    x, y = np.array([a - a_low, a_high - a]), np.array([b_high - b, b - b_low])
    down, up = np.sqrt((x**2 + y**2 - 2 * r * x * y).clip(0))
    return np.array([a - b - down, a - b + up])
