"""What a repair gained, on respondents who were not used in its fit."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from silicon.evaluate.calibration.estimands import measure
from silicon.evaluate.estimates import Estimates
from silicon.stats.replicates import Domain
from silicon.stats.scores import brier
from silicon.survey import Answers

HELD_OUT, CROSS_FITTED, ALONE = "held out", "cross-fitted", "baseline:marginal"


def losses(human: Answers, other: Answers, means: Callable[[np.ndarray], np.ndarray]) -> dict[str, np.ndarray]:
    """The error in the marginal and the error for individuals, in that order."""
    gaps = measure(other).values - measure(human).values
    if not human.item.categorical:
        return {"mean_error": np.abs(means(gaps[:, 0])), "squared_error": means(gaps[:, 0] ** 2)}
    scores = brier(other.values, human.values, other.draws)
    return {"total_variation": np.abs(means(gaps)).sum(axis=-1) / 2, "brier": means(scores)}


def add_gains(out: Estimates, human: Answers, sources: Mapping[str, Answers], domain: Domain, term: str) -> None:
    """Each source's losses, and the calibrated answers' less each other's."""
    found = {name: losses(human, answers, domain.means) for name, answers in sources.items()}
    # Cross-fitted values average to the subsample's own marginal, so a match there would prove nothing.
    for metric in list(found["calibrated"])[term == CROSS_FITTED :]:
        key: dict[str, Any] = {"item": human.item.name, "term": term}
        most = {"total_variation": 1, "brier": 1 if len(human.item.options) == 2 else 2}.get(metric, np.inf)
        for name, each in found.items():
            out.add(name, metric, each[metric], domain, bounds=(0, most), **key)
            if name != "calibrated":
                gain = found["calibrated"][metric] - each[metric]
                out.add("calibrated", f"{metric}_change", gain, domain, versus=name, **key)
