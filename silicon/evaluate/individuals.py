"""Individuals: whether a source gives each respondent the answer that they gave."""

from typing import Any

import numpy as np

from silicon.evaluate.estimates import SIGNED, UNIT, Estimates
from silicon.evaluate.marginals import expected_number
from silicon.stats.agreement import icc, icc_moments, kappa
from silicon.stats.association import tetrachoric
from silicon.stats.replicates import Domain
from silicon.stats.scores import auc, brier
from silicon.survey import Answers

CONSTANT = "everybody has the same answer"


def add_individuals(
    out: Estimates, source: str, human: Answers, other: Answers, domain: Domain, key: dict[str, Any]
) -> None:
    _add_icc(out, source, human, other, domain, key)
    if not human.item.categorical:
        return
    binary = len(human.item.options) == 2
    table = domain.table(human.values, other.top)
    out.add(source, "agreement", np.trace(table, axis1=1, axis2=2), domain, proportion=True, **key)
    out.add(source, "kappa", kappa(table), domain, bounds=SIGNED, undefined=f"{CONSTANT} in both sources", **key)
    scores = domain.means(brier(other.values, human.values, other.draws))
    note = "with Ferro's correction for the number of draws" if other.draws.max() > 1 else ""
    out.add(source, "brier", scores, domain, bounds=(0, 1 if binary else 2), note=note, **key)
    if binary:
        note = "an empty cell counts as half a respondent" if (table[0] == 0).any() else ""
        r = tetrachoric(table, domain.n)
        out.add(source, "tetrachoric", r, domain, bounds=SIGNED, note=note, undefined=f"{CONSTANT} in a source", **key)
    areas = []
    for chose, probability in zip(human.values.T, other.values.T, strict=True):
        rank = np.unique(probability, return_inverse=True)[1]
        areas.append(auc(domain.histogram(rank, chose), domain.histogram(rank, 1 - chose)))
    defined = [area for area in areas if not np.isnan(area[0])] or [np.full(len(table), np.nan)]
    note = "" if binary else "mean over the options, each against the rest"
    out.add(source, "auc", np.mean(defined, axis=0), domain, bounds=UNIT, note=note, undefined=CONSTANT, **key)


def _add_icc(out: Estimates, source: str, human: Answers, other: Answers, domain: Domain, key: dict[str, Any]) -> None:
    item = human.item
    if item.categorical:
        scale = item.scale or (tuple(item.options) if len(item.options) == 2 else ())
        if not scale:
            return
        position = np.array([scale.index(code) + 1 if code in scale else 0 for code in item.options])
        first, second = human.values @ position, other.top @ position
        domain = domain.replicates.domain(domain.mask & (first > 0) & (second > 0))
    else:
        first, second = expected_number(human), expected_number(other)
    for form, values in icc(domain.means(icc_moments(first, second)), domain.n).items():
        bounds = (-np.inf, 1.0) if "k" in form else SIGNED
        out.add(source, "icc", values, domain, bounds=bounds, undefined=CONSTANT, term=form, **key)
