"""Whether a wrong answer repeats a label from the prompt more often than chance would have it."""

from collections.abc import Callable

import numpy as np

from silicon.evaluate.estimates import SIGNED, Estimates
from silicon.evaluate.pooled import Pool, per_answer
from silicon.stats.replicates import Domain
from silicon.survey import Item

Labels = Callable[[int, Item], set[str]]  # the words of the answers in a respondent's prompt for an item


def copies(pool: Pool, labels: Labels) -> np.ndarray:
    """For each wrong answer: whether its label was told, and the share of the wrong options' labels that were."""
    found = np.full((2, *pool.scores.shape[1:]), np.nan)
    for place, guess in pool.guesses.items():
        item, wrong = guess.human.item, np.flatnonzero(pool.scores[0, :, place] == 0)
        options = [label.casefold() for label in item.options.values()]
        told = (set(map(str.casefold, labels(row, item))) for row in wrong.tolist())
        seen = np.array([[label in each for label in options] for each in told]).reshape(-1, len(options))
        found[0, wrong, place] = (seen * guess.choice[wrong]).sum(axis=1)
        found[1, wrong, place] = (seen * (1 - guess.human.values[wrong])).sum(axis=1) / (len(options) - 1)
    return found


def add_copying(
    out: Estimates, source: str, pool: Pool, labels: Labels, among: Domain, control: tuple[str, Pool] | None
) -> None:
    """The `control` saw none of the labels, so its excess is the model's liking for common words, and not copying."""
    copied, chance = copies(pool, labels)
    for metric, each in {"copied": copied, "copied_chance": chance}.items():
        values, people, note = per_answer(each, among)
        out.add(source, metric, values, people, proportion=True, note=note)
    excess, people, note = per_answer(copied - chance, among)
    out.add(source, "copied_excess", excess, people, bounds=SIGNED, note=note)
    if control:
        unseen = per_answer(np.subtract(*copies(control[1], labels)), among)[0]
        out.add(source, "copied_excess_diff", excess - unseen, people, bounds=(-2, 2), versus=control[0], note=note)
