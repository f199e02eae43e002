"""Scores of predicted probabilities against the answers given."""

import numpy as np

from silicon.stats.replicates import ratio


def brier(probabilities: np.ndarray, truth: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each respondent's Σ (p − y)², halved for two options so that it is the usual (p − y)².

    A mean of two or more draws gets Ferro's (2014) fair correction, Σ p (1 − p) / (draws − 1).

    >>> brier(np.array([[0.7, 0.2, 0.1]]), np.array([[1, 0, 0]]), np.array([0])).round(4).item()
    0.14
    """
    noise = (probabilities * (1 - probabilities)).sum(axis=1) / np.where(draws > 1, draws - 1, np.inf)
    return (((probabilities - truth) ** 2).sum(axis=1) - noise) / (2 if truth.shape[1] == 2 else 1)


def auc(chose: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The chance that somebody who chose an option was given a higher probability of it than somebody who did not.

    The arguments are the two groups' weights at each distinct probability, in rising order. Ties count half.

    >>> auc(np.array([0, 1, 1]), np.array([1, 1, 0])).item()
    0.875
    """
    below = others.cumsum(axis=-1) - others / 2
    return ratio((chose * below).sum(axis=-1), chose.sum(axis=-1) * others.sum(axis=-1))
