"""Everything that `silicon compare` estimates, over items, sources and subgroups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from silicon.errors import InputError
from silicon.evaluate.associations import add_associations
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.individuals import add_individuals
from silicon.evaluate.marginals import add_gaps, add_marginals
from silicon.stats.replicates import Replicates
from silicon.survey import ABSENT, Answers, Source
from silicon.survey.answers import code_order

MOST_GROUPS = 100


def estimate_all(
    humans: Sequence[Answers],
    sources: Sequence[Source],
    replicates: Replicates,
    by: Sequence[Answers] = (),
    given: Sequence[Answers] = (),
    complete_cases: bool = False,
) -> pd.DataFrame:
    """The estimates table for these items."""
    out = Estimates()
    items = {human.item.name: same_options(human, sources) for human in humans}
    cases = np.ones(len(replicates.weights), bool)
    if complete_cases:
        cases = np.all([answers.valid for each in items.values() for answers in each.values()], axis=0)
    for group, members in {"": cases, **subgroups(by)}.items():
        for name, answers in items.items():
            human, rows = answers["human"], members & cases
            key: dict[str, Any] = {"item": name, "group": group}
            common = np.all([each.valid for each in answers.values()], axis=0)
            add_marginals(out, "human", human, replicates.domain(rows & common), key)
            add_marginals(out, "human", human, replicates.domain(members & human.valid), key, suffix="_all")
            for source, each in answers.items():
                asked = replicates.domain(members & (each.reason != ABSENT))
                out.add(source, "unusable", asked.means(1.0 - each.valid), asked, proportion=True, **key)
                if source != "human":
                    paired = replicates.domain(rows & human.valid & each.valid)
                    add_marginals(out, source, each, paired, key)
                    add_gaps(out, source, human, each, paired, key)
                    add_individuals(out, source, human, each, paired, key)
    add_associations(out, items, given, replicates, cases)
    return out.table()


def same_options(human: Answers, sources: Sequence[Source]) -> dict[str, Answers]:
    """Every source's answers to an item, the humans' included, over one list of options."""
    answers = {"human": human} | {s.name: s.answers[human.item.name] for s in sources if human.item.name in s.answers}
    options = {code: label for each in answers.values() for code, label in each.item.options.items()}
    if len(options) > len(human.item.options):
        options = {code: options[code] for code in sorted(options, key=code_order)}
    return {source: each.widened(replace(human.item, options=options)) for source, each in answers.items()}


def subgroups(variables: Sequence[Answers]) -> dict[str, np.ndarray]:
    """A mask for each `variable=code` that somebody has."""
    masks: dict[str, np.ndarray] = {}
    for answers in variables:
        codes = answers.codes()
        present = set(codes) - {""}
        if len(present) > MOST_GROUPS:
            raise InputError(f"--by {answers.item.name} would make {len(present):,} groups; choose a coarser variable.")
        order = answers.item.options if answers.item.categorical else sorted(present, key=code_order)
        masks |= {f"{answers.item.name}={code}": codes == code for code in order if code in present}
    return masks
