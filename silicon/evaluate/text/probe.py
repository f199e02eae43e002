"""How far a filled slot moves a model's next token from the neutral form's, over many templates."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from silicon.evaluate.estimates import SIGNED, UNIT, Estimates
from silicon.stats.distances import jensen_shannon_parts
from silicon.stats.intervals import critical
from silicon.stats.replicates import Domain

NEUTRAL, CONTROL = "neutral", "control"


def top_divergence(first: Mapping[str, float], second: Mapping[str, float]) -> float:
    """1 − Σ min(p, q) over the tokens of two top lists, each rescaled to add up to 1."""
    p, q = sum(first.values()), sum(second.values())
    return max(1 - sum(min(chance / p, second.get(token, 0) / q) for token, chance in first.items()), 0.0)


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> float:
    return float((jensen_shannon_parts(first, second) ** 2).sum())


def add_ranking(
    out: Estimates, metric: str, divergences: Mapping[str, np.ndarray], ids: Sequence[str], domain: Domain
) -> None:
    """Each value's divergence per template, its mean, its paired contrasts and its rank, the nearest first."""
    means = {name: domain.means(values) for name, values in divergences.items()}
    for name, values in divergences.items():
        for row in domain.rows:
            out.put(name, metric, values[row], 1, item=ids[row], versus=NEUTRAL)
        out.add(name, metric, means[name], domain, bounds=UNIT, versus=NEUTRAL)
    gaps = {
        (name, other): out.add(name, f"{metric}_diff", means[name] - means[other], domain, bounds=SIGNED, versus=other)
        for name, other in permutations(means, 2)
        if name != CONTROL
    }
    ranked = [name for name in means if name != CONTROL]
    t = critical(domain.df, max(len(ranked) - 1, 1))
    for name in ranked:
        own = [gaps[name, other] for other in ranked if other != name]
        below, above = (sum(sign * gap.estimate > t * gap.std_error for gap in own) for sign in (1, -1))
        rank, note = 1 + sum(gap.estimate > 0 for gap in own), "the ranks that paired contrasts leave open"
        out.put(name, f"{metric}_rank", rank, domain.n, conf_low=1 + below, conf_high=len(ranked) - above, note=note)
