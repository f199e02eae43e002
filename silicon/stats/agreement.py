"""How well two answers from the same respondents agree."""

import numpy as np

from silicon.stats.replicates import ratio


def kappa(table: np.ndarray) -> np.ndarray:
    """Cohen's κ = 1 − observed disagreement / disagreement by chance, from a square table of shares.

    >>> kappa(np.array([[0.5, 0], [0.5, 0]])).item()
    0.0
    """
    differ = 1 - np.eye(table.shape[-1])
    chance = table.sum(axis=-1)[..., :, None] * table.sum(axis=-2)[..., None, :]
    return 1 - ratio((table * differ).sum(axis=(-2, -1)), (chance * differ).sum(axis=(-2, -1)))


def icc_moments(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The columns whose means `icc` needs."""
    total, gap = first + second, first - second
    return np.column_stack([total, total**2, gap, gap**2])


def icc(moments: np.ndarray, n: int) -> dict[str, np.ndarray]:
    """The intraclass correlations of two raters, by form (McGraw and Wong 1996), as `pingouin.intraclass_corr`.

    >>> moments = icc_moments(np.array([1, 2, 3, 4]), np.array([2, 4, 4, 6])).mean(axis=0)
    >>> icc(moments, 4)["ICC(A,1)"].round(4).item()
    0.6154
    """
    total, total2, gap, gap2 = np.moveaxis(moments, -1, 0)
    unbiased = n / (n - 1) if n > 1 else np.nan
    people = np.where(np.isclose(total2, total**2, rtol=1e-12, atol=0), 0, total2 - total**2) / 2 * unbiased
    error, within = (gap2 - gap**2) / 2 * unbiased, gap2 / 2
    raters = gap**2 / 2 - error / max(n, 1)
    return {
        "ICC(1,1)": ratio(people - within, people + within),
        "ICC(A,1)": ratio(people - error, people + error + 2 * raters),
        "ICC(C,1)": ratio(people - error, people + error),
        "ICC(1,k)": ratio(people - within, people),
        "ICC(A,k)": ratio(people - error, people + raters),
    }
