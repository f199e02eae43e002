"""Associations: whether answers go together in a source as they do among the humans."""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from silicon.evaluate.estimates import UNIT, Estimates
from silicon.stats.association import cramers_v
from silicon.stats.replicates import Replicates
from silicon.survey import Answers


def add_associations(
    out: Estimates,
    items: dict[str, dict[str, Answers]],
    given: Sequence[Answers],
    replicates: Replicates,
    cases: np.ndarray,
) -> None:
    """Cramér's V among the items, and between them and the variables that the model was given."""
    variables = items | {each.item.name: {"human": each} for each in given if each.item.name not in items}
    variables = {name: answers for name, answers in variables.items() if answers["human"].item.categorical}

    def add(source: str, metric: str, first: Answers, second: Answers, *others: Answers) -> None:
        domain = replicates.domain(np.all([cases, first.valid, second.valid, *(a.valid for a in others)], axis=0))
        values = cramers_v(domain.table(first.values, second.values))
        undefined = "one of the two has only one answer"
        out.add(
            source,
            metric,
            values,
            domain,
            bounds=UNIT,
            undefined=undefined,
            item=first.item.name,
            item2=second.item.name,
        )

    for (name, a), (_, b) in combinations(variables.items(), 2):
        if name in items:
            add("human", "cramers_v", a["human"], b["human"], *a.values(), *b.values())
        for source in a:
            if source in b and source != "human":
                add(source, "cramers_v", a[source], b[source], a["human"], b["human"])
    for a, b in permutations(variables.values(), 2):
        for source in b:
            if source != "human":
                add(source, "cramers_v_cross", a["human"], b[source], b["human"], a.get(source, a["human"]))
