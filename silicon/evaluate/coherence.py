"""How closely one source's answers go together: its mean Cramér's V over pairs of questions."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from silicon.evaluate.associations import Columns
from silicon.evaluate.estimates import SIGNED, UNIT, Estimates
from silicon.stats.replicates import Domain
from silicon.survey import Answers


def add_coherence(
    out: Estimates, humans: Sequence[Answers], sources: Mapping[str, Mapping[str, Answers]], among: Domain
) -> None:
    """Every source uses the same respondents for a pair, so that V's upward bias is much the same in each."""
    names = [each.item.name for each in humans]
    everyone = {"human": {each.item.name: each for each in humans}, **sources}
    used = {name: np.all([answers[name].valid for answers in everyone.values()], axis=0) for name in names}
    people, means = among.where(np.sum(list(used.values()), axis=0) > 1), {}
    for source, answers in everyone.items():
        columns = Columns({name: answers[name] for name in names}, used)
        # Answers that never vary go with nothing, but a pair that nobody has says nothing.
        values = [
            np.sqrt(np.nan_to_num(v.values)) for _, v, rows in columns.with_others(people, columns, names) if rows.n
        ]
        means[source] = np.mean(values, axis=0) if values else people.total * np.nan
        out.add(source, "cramers_v_mean", means[source], people, bounds=UNIT, note=f"over {len(values):,} pairs")
    for versus, source in combinations(means, 2):
        out.add(source, "cramers_v_mean_diff", means[source] - means[versus], people, bounds=SIGNED, versus=versus)
