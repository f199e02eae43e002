"""Simple models that learn from words, each judged only on the people it did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV

from silicon.evaluate.baselines import FOLDS
from silicon.evaluate.text.counts import Counts
from silicon.stats.replicates import seeded_order

DIMENSIONS = 300
LEAST_PEOPLE = 2 * FOLDS


def folds(ids: np.ndarray) -> np.ndarray:
    return np.argsort(seeded_order(ids)) % FOLDS


def reduced_words(variables: Sequence[Sequence[str]]) -> np.ndarray | None:
    """TF-IDF of the words that two or more people use, in its main dimensions. None if there are no such words.

    Each text variable has its own columns, since "greedy" for Democrats says the opposite of "greedy" for Republicans.
    """
    matrix = sparse.hstack([Counts.of(texts).matrix for texts in variables], "csr")
    if (matrix := matrix[:, (matrix > 0).sum(axis=0) > 1]).shape[1] == 0:
        return None
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(matrix)
    if weighted.shape[1] <= DIMENSIONS:
        return weighted.toarray()
    return TruncatedSVD(min(DIMENSIONS, weighted.shape[0]), random_state=0).fit_transform(weighted)


def ridge(features: np.ndarray, scores: np.ndarray, weights: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each person's predicted distance from the mean score.

    The other folds' mean is left out: it moves against a fold's own, and would make a useless model worse than chance.
    """
    predicted = np.zeros(len(scores))
    for test in (fold == each for each in np.unique(fold)):
        own = weights[~test] / weights[~test].mean()
        model = RidgeCV(np.logspace(-2, 3, 11)).fit(features[~test], scores[~test], own)
        predicted[test] = model.predict(features[test]) - np.average(scores[~test], weights=own)
    return predicted


def classify(counts: Counts, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """The probability of the label True for each of these rows, from their words and their lengths."""
    tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(counts.matrix[rows])
    features = sparse.hstack([tfidf, np.log1p(counts.lengths[rows, None])], "csr")
    predicted = np.zeros(len(rows))
    for test in (fold == each for each in np.unique(fold)):
        own = weights[~test] / weights[~test].mean()
        model = LogisticRegression(max_iter=1000).fit(features[~test], labels[~test], own)
        predicted[test] = model.predict_proba(features[test])[:, 1]
    return predicted
