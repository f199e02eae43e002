"""Whether a source finds each group's commonest answer."""

from collections.abc import Mapping

import numpy as np

from silicon.evaluate.estimates import Estimates
from silicon.evaluate.pooled import Pool, per_answer
from silicon.evaluate.scales import same_side
from silicon.stats.replicates import jackknife


def add_majorities(
    out: Estimates, source: str, pool: Pool, groups: Mapping[str, np.ndarray], weights: np.ndarray
) -> None:
    """The source's answer for a group is the top of its mean over the members that it answered for.

    The humans' is from all members. The units are the questions, so `n` and the intervals are over those.
    """
    hits = np.full((2, len(pool.humans), len(groups)), np.nan)
    for place, guess in pool.guesses.items():
        sides = same_side(guess.human.item)
        for index, members in enumerate(groups.values()):
            human, own = (weights * members * each.valid @ each.values for each in (guess.human, guess.answers))
            if human.any() and own.any():
                commonest = np.isclose(human, human.max())  # either of two that tie is right
                hits[:, place, index] = commonest[own.argmax()], sides[own.argmax(), commonest].any()
    names = np.array([each.item.name for each in pool.humans])
    questions = jackknife(np.ones(len(names)), names).domain(np.ones(len(names), bool))
    for metric, each in zip(("majority_agreement", "majority_agreement_collapsed"), hits, strict=True):
        for group, columns in {"": each, **{name: each[:, [at]] for at, name in enumerate(groups)}}.items():
            values, asked, _ = per_answer(columns, questions)
            out.add(source, metric, values, asked, proportion=True, group=group, note="n counts questions")
