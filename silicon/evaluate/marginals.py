"""Levels: what share gives each answer, and how far a source is from the humans."""

from typing import Any

import numpy as np

from silicon.evaluate.estimates import SIGNED, UNIT, Estimates
from silicon.stats.replicates import Domain
from silicon.survey import Answers


def add_marginals(
    out: Estimates, source: str, answers: Answers, domain: Domain, key: dict[str, Any], suffix: str = ""
) -> None:
    if answers.item.categorical:
        for option, share in zip(answers.item.options, domain.means(answers.values).T, strict=True):
            out.add(source, f"share{suffix}", share, domain, proportion=True, option=option, **key)
    else:
        out.add(source, f"mean{suffix}", domain.means(expected_number(answers)), domain, **key)


def add_gaps(out: Estimates, source: str, human: Answers, other: Answers, domain: Domain, key: dict[str, Any]) -> None:
    if not human.item.categorical:
        out.add(source, "mean_diff", domain.means(expected_number(other) - expected_number(human)), domain, **key)
        return
    gaps = domain.means(other.values - human.values)
    for option, gap in zip(human.item.options, gaps.T, strict=True):
        out.add(source, "share_diff", gap, domain, bounds=SIGNED, option=option, **key)
    out.add(source, "total_variation", np.abs(gaps).sum(axis=1) / 2, domain, bounds=UNIT, **key)


def expected_number(answers: Answers) -> np.ndarray:
    """Each respondent's mean over their draws of a number."""
    return np.nansum(answers.values, axis=1) / np.maximum(answers.draws, 1)
