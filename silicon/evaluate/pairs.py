"""Pairs of people: whether the same demographics bring the same opinions, and the same opinions the same ideology.

A pair's weight is the product of its members'. Pairs are taken a block of people at a time, so memory grows with the
people and not with the pairs.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from silicon.evaluate.estimates import SIGNED, Estimates
from silicon.stats.replicates import Domain, ratio
from silicon.survey import Answers

BLOCK = 256  # people


class Pairs:
    """The pairs who both answered at least `least` of the questions."""

    def __init__(self, questions: Sequence[Answers], among: Domain, least: int) -> None:
        self.among, self.least = among, least
        self.answered = np.column_stack([each.valid for each in questions]).astype(np.float32)
        self.chosen = np.hstack([each.values for each in questions]).astype(np.float32)
        self.question = np.repeat(np.arange(len(questions)), [len(each.item.options) for each in questions])
        labels = [label.casefold() for each in questions for label in each.item.options.values()]
        self.by_label = list(pd.Series(labels).groupby(labels, sort=False).indices.values())  # columns of `chosen`

    def add_alike(self, out: Estimates, cells: np.ndarray, term: str) -> None:
        """Agreement and Cohen's κ within cells (−1 is none), averaged over pairs.

        A pair's κ treats their common questions as the cases and the answers' labels as the categories.
        """
        totals, paired, count = np.zeros((4, self._weights.shape[1])), np.zeros(len(cells), bool), 0
        rows = self.among.where(cells >= 0).rows
        for members in pd.Series(rows).groupby(cells[rows]).indices.values():
            for first, second, kept, common, matches in self._blocks(rows[members]):
                chance = self._chance(first, second) / np.maximum(common, 1) ** 2
                agreement, defined = matches / np.maximum(common, 1), kept & (chance < 1)
                kappa = (agreement - chance) / np.where(defined, 1 - chance, 1)
                totals += [
                    self._total(first, second, each) for each in (kept, kept * agreement, defined, defined * kappa)
                ]
                paired[first[kept.any(axis=1)]] = paired[second[kept.any(axis=0)]] = True
                count += int(kept.sum())
        people, note, kappas = self.among.where(paired), f"{count:,} pairs", ratio(totals[3], totals[2])
        out.add("human", "pair_agreement", ratio(totals[1], totals[0]), people, proportion=True, term=term, note=note)
        out.add("human", "pair_kappa", kappas, people, bounds=SIGNED, term=term, note=note)

    def add_differing(self, out: Estimates, trait: Answers, agree: float) -> None:
        """How often the two differ in a trait: if they agree on that share of their common questions, and at all."""
        people, codes = self.among.where(trait.valid), pd.factorize(trait.codes())[0]
        totals, counts = np.zeros((2, 2, self._weights.shape[1])), [0, 0]
        paired = np.zeros((2, len(codes)), bool)
        for first, second, kept, common, matches in self._blocks(people.rows):
            differ = codes[first, None] != codes[second]
            for at, pairs in enumerate([kept & (matches >= agree * common - 1e-4), kept]):
                totals[at] += [self._total(first, second, each) for each in (pairs & differ, pairs)]
                paired[at, first[pairs.any(axis=1)]] = paired[at, second[pairs.any(axis=0)]] = True
                counts[at] += int(pairs.sum())
        for term, total, members, count in zip(("similar opinions", "any two"), totals, paired, counts, strict=True):
            key: dict[str, Any] = {"item": trait.item.name, "term": term, "note": f"{count:,} pairs"}
            out.add("human", "pair_differ", ratio(*total), people.where(members), proportion=True, **key)

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each person's weight in every replicate."""
        design = self.among.replicates
        weights = (design.weights / design.weights.mean()).astype(np.float32)
        return design.factors.T.astype(np.float32)[design.units] * weights[:, None]

    def _blocks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Some rows, the rows from there on, which of their pairs count, their common questions and their matches."""
        for start in range(0, len(rows) - 1, BLOCK):
            first, second = rows[start : start + BLOCK], rows[start:]
            common = self.answered[first] @ self.answered[second].T
            yield first, second, np.triu(common >= self.least, 1), common, self.chosen[first] @ self.chosen[second].T

    def _total(self, first: np.ndarray, second: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (self._weights[first] * (values.astype(np.float32) @ self._weights[second])).sum(axis=0, dtype=float)

    def _chance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Summed over labels: how often one uses it times how often the other does, on their common questions."""
        ours, theirs = self.chosen[first], self.chosen[second]
        we_answered, they_answered = (self.answered[rows][:, self.question] for rows in (first, second))
        total = np.zeros((len(first), len(second)), np.float32)
        for columns in self.by_label:
            total += (ours[:, columns] @ they_answered[:, columns].T) * (we_answered[:, columns] @ theirs[:, columns].T)
        return total
