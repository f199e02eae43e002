"""The respondents whose human answers may be used, and whether they look like a random draw."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from silicon.errors import InputError, preview
from silicon.evaluate.estimates import Estimates
from silicon.stats.replicates import Domain, Replicates, seeded_order
from silicon.survey import Survey

FEWEST = 20  # human answers behind an estimate or a fit
SHUFFLES = 999
UNBALANCED = 0.01  # the p-value below which a subsample is not taken for random
_MARKS = dict.fromkeys(["1", "true", "t", "yes", "y", "x"], True) | dict.fromkeys(
    ["0", "false", "f", "no", "n", "", "na", "n/a", "nan", "."], False
)


@dataclass(frozen=True)
class Subsample(Domain):
    """Some of a domain's members. Most PSUs hold few of them or none, yet every PSU adds to the variance."""

    within: Domain

    @cached_property
    def df(self) -> int:
        return min(self.within.df, self.n - 1)


def among(within: Domain, mask: np.ndarray) -> Subsample:
    return Subsample(within.replicates, within.mask & mask, within)


def marked(survey: Survey, name: str) -> np.ndarray:
    """Who the --sample column marks. A value's label counts before its code, as in 1 Yes, 2 No."""
    column = survey.table.read([survey.table.require(name, "--sample column")])[0]
    marks = {}
    for code in column.codes.categories:
        label = (column.value_labels.get(code, "").split(". ")[-1] or code).strip().casefold()
        marks[code] = _MARKS.get(label, False if code in column.declared_missing else _MARKS.get(code.casefold()))
    if strays := [repr(code) for code, mark in marks.items() if mark is None]:
        raise InputError(
            f"The --sample column {column.name} holds {preview(strays)}; write 1, true or yes for the people whose "
            "answers may be used, and 0, false, no or nothing for the rest."
        )
    if not any(marks.values()):
        raise InputError(f"The --sample column {column.name} marks nobody; write 1 for the people in the subsample.")
    return np.array(list(marks.values()))[column.codes.codes]


def shortfall(n: int, varies: bool) -> str:
    """Why `n` human answers cannot support an estimate or a fit, or "" if they can."""
    if n == 0:
        return "there are no answers from humans among these respondents"
    if n < FEWEST:
        return f"the human sample is too small: {n} answer{'s' * (n > 1)}, where {FEWEST} are needed"
    return "" if varies else "the human sample holds one answer only"


def obstacle(answers: np.ndarray) -> str:
    """Why these human answers, a row each, cannot support an estimate or a fit, or nothing."""
    return shortfall(len(answers), bool((answers != answers[:1]).any()))


def drawn_among(simulated: np.ndarray, sampled: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the subsample holds nobody who was not simulated, where a draw from everybody would hold several."""
    simulated, sampled = simulated[weights > 0], sampled[weights > 0]
    return bool(simulated[sampled].all() and sampled.sum() * (1 - simulated.mean()) > 5)


def answers_more(valid: np.ndarray, sampled: np.ndarray, everybody: Domain) -> bool:
    """Whether many outside the subsample answered, yet so much less often that it seems drawn from those who did."""
    inside, outside = valid[everybody.mask & sampled], valid[everybody.mask & ~sampled]
    if min(len(inside), outside.sum()) < FEWEST:
        return False
    return bool(
        inside.mean() - outside.mean() > 4 * valid[everybody.mask].std() * np.sqrt(1 / len(inside) + 1 / len(outside))
    )


def add_balance(
    out: Estimates,
    traits: Mapping[tuple[str, str], np.ndarray],
    replicates: Replicates,
    sampled: np.ndarray,
    ids: np.ndarray,
) -> bool:
    """Set the subsample's weighted means against everybody's, and say whether it could be a random draw.

    `traits` maps (item, kind of trait) to columns known for everybody. The test sets the largest gap against those of
    seeded random subsamples, so it allows for the number of traits and for rare ones.
    """
    rows = seeded_order(ids)
    rows = rows[replicates.weights[rows] > 0]
    weights, chosen = replicates.weights[rows], np.flatnonzero(sampled[rows])
    if not 0 < len(chosen) < len(rows):
        return True
    random = np.random.default_rng(0)
    draws = np.array([chosen, *(random.choice(len(rows), len(chosen), replace=False) for _ in range(SHUFFLES))])
    parts = weights[draws] / weights[draws].sum(axis=1, keepdims=True)
    means = sparse.csr_array(
        (parts.ravel(), draws.ravel(), np.arange(len(draws) + 1) * len(chosen)), (len(draws), len(rows))
    )
    largest = np.zeros(len(draws))
    for (item, trait), columns in traits.items():
        columns = columns[rows].reshape(len(rows), -1).astype(float)
        columns = columns[:, np.ptp(columns, axis=0) > 1e-12]
        if not columns.size:
            continue
        columns = columns - np.average(columns, axis=0, weights=weights)
        gaps = np.abs(means @ columns) / np.sqrt(np.average(columns**2, axis=0, weights=weights))
        largest = np.maximum(largest, (gaps / np.sqrt((gaps**2).mean(axis=0))).max(axis=1))
        out.put("subsample", "imbalance", gaps[0].max(), len(chosen), item=item, term=trait)
        chance = np.quantile(gaps[1:].max(axis=1), 0.95)
        out.put("noise", "imbalance", chance, len(chosen), item=item, term=trait, note="95th percentile")
    p_value = (largest >= largest[0]).mean()
    out.put("subsample", "balance_p", p_value, len(chosen), note=f"against {SHUFFLES} random subsamples")
    return bool(p_value >= UNBALANCED)
