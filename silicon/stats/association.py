"""Association in a two-way table of shares."""

import numpy as np
from scipy.special import ndtri

from silicon.stats.replicates import ratio


def cramers_v(table: np.ndarray) -> np.ndarray:
    """Cramér's V = sqrt(φ² / (min(rows, columns) − 1)), without Yates's correction or unused options.

    >>> cramers_v(np.array([[8, 2], [3, 7]]) / 20).round(4).item()
    0.5025
    """
    rows, columns = table.sum(axis=-1), table.sum(axis=-2)
    expected = rows[..., :, None] * columns[..., None, :]
    phi2 = ((table - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))
    return np.sqrt(ratio(phi2, np.maximum(np.minimum((rows > 0).sum(axis=-1), (columns > 0).sum(axis=-1)) - 1, 0)))


def tetrachoric(table: np.ndarray, n: int) -> np.ndarray:
    """The maximum-likelihood correlation of the bivariate normal behind a 2×2 table of `n` respondents.

    An empty cell counts as half a respondent. R: `psych::tetrachoric(table, correct = 0.5)`.

    >>> tetrachoric(np.array([[40, 10], [10, 40]]) / 100, 100).round(4).item()
    0.809
    """
    varies = ((table.sum(axis=-1) > 0) & (table.sum(axis=-2) > 0)).all(axis=-1)
    table = np.where(table > 0, table, 0.5 / max(n, 1))
    table = table / table.sum(axis=(-2, -1), keepdims=True)
    row, column = table[..., 0, :].sum(axis=-1), table[..., :, 0].sum(axis=-1)
    h, k, excess = ndtri(row)[..., None], ndtri(column)[..., None], table[..., 0, 0] - row * column
    # The first cell's excess over independence is an integral up to arcsin(r) that only grows, so bisect on it.
    nodes, node_weights = np.polynomial.legendre.leggauss(32)
    angle = np.zeros_like(excess)
    for step in np.pi / 4 / 2.0 ** np.arange(36):
        theta = angle[..., None] * (nodes + 1) / 2
        density = np.exp((2 * h * k * np.sin(theta) - h**2 - k**2) / (2 * np.cos(theta) ** 2))
        angle = angle + np.where(density @ node_weights * angle / (4 * np.pi) < excess, step, -step)
    return np.where(varies, np.sin(angle), np.nan)
