"""Classes of a trait that a model read from text, against people's own scores and two baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtr

from silicon.evaluate.estimates import SIGNED, UNIT, Estimates, transformed_interval
from silicon.evaluate.individuals import CONSTANT, Guess, add_probability_scores
from silicon.evaluate.text.counts import LISTED, Counts, add_log_odds
from silicon.stats.agreement import correlation, macro_f1
from silicon.stats.prevalence import cohens_d
from silicon.stats.replicates import Domain
from silicon.survey import Answers, Item

MARGINAL, LEXICAL = "baseline:marginal", "baseline:lexical"
MOST_CUTS = 10  # values near each quantile that are tried as its cut


def quantile_cuts(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """The top score of each class but the last, so that the classes come nearest these shares and no tie is split.

    None where there are fewer distinct scores than classes.
    """
    values, index = np.unique(scores, return_inverse=True)
    below, wanted = (np.bincount(index, weights).cumsum() / weights.sum())[:-1], shares.cumsum()[:-1]
    near = sorted({at for share in wanted for at in np.argsort(np.abs(below - share), kind="stable")[:MOST_CUTS]})
    choices = [list(each) for each in combinations(near, len(wanted))]
    return values[min(choices, key=lambda each: round(((below[each] - wanted) ** 2).sum(), 12))] if choices else None


@dataclass(frozen=True)
class Prediction:
    answers: Answers
    choice: np.ndarray  # of a class
    position: np.ndarray  # along the trait, for ranking

    @classmethod
    def of(cls, answers: Answers) -> "Prediction":
        return cls(answers, answers.values.argmax(axis=1), answers.values @ np.arange(answers.values.shape[1]))


@dataclass(frozen=True)
class Trait:
    """A score, cut into the classes that are an item's options."""

    item: Item
    scores: np.ndarray
    cuts: np.ndarray
    people: Domain  # all who have a score and a text

    @cached_property
    def classes(self) -> np.ndarray:
        return np.searchsorted(self.cuts, np.nan_to_num(self.scores))

    @cached_property
    def human(self) -> Answers:
        return self._answers(self.one_hot(self.classes))

    def one_hot(self, classes: np.ndarray) -> np.ndarray:
        return np.eye(len(self.cuts) + 1)[classes]

    def baselines(self, lexical: np.ndarray | None) -> dict[str, Prediction]:
        """The most frequent class, and a lexical model's scores cut so that its classes are as large as the true."""
        rows, shares = self.people.rows, self.people.means(self.human.values)[0]
        found = {MARGINAL: Prediction.of(self._answers(np.tile(shares, (len(self.scores), 1))))}
        weights = self.people.replicates.weights[rows]
        if lexical is None or (cuts := quantile_cuts(lexical[rows], weights, shares)) is None:
            return found
        expected = lexical + np.average(self.scores[rows], weights=weights)
        spread = np.sqrt(np.average((expected - self.scores)[rows] ** 2, weights=weights))
        edges = [(cut + self.scores[rows][self.scores[rows] > cut].min()) / 2 for cut in self.cuts]
        chances = np.diff(ndtr((np.array([-np.inf, *edges, np.inf]) - expected[:, None]) / spread))
        return found | {LEXICAL: Prediction(self._answers(chances), np.searchsorted(cuts, lexical), lexical)}

    def _answers(self, values: np.ndarray) -> Answers:
        return Answers(self.item, values, np.where(self.people.mask, "", "no answer"), np.zeros(len(values), int))


def add_traits(
    out: Estimates,
    traits: Sequence[Trait],
    predictions: Mapping[str, Mapping[str, Prediction]],
    asked: np.ndarray,
    groups: Sequence[Answers],
    categories: Counts | None,
) -> None:
    """`predictions` has each item's by source. A source is set against the baselines and the first, on shared rows."""
    scores: dict[tuple[int, str, str], list[tuple[np.ndarray, Domain]]] = {}
    for trait in traits:
        item, own, size = trait.item.name, predictions[trait.item.name], len(trait.item.options)
        people = trait.people.where(asked)
        for option, share in zip(trait.item.options, people.means(trait.human.values).T, strict=True):
            out.add("human", "class_share", share, people, proportion=True, item=item, option=option)
        rivals = dict.fromkeys([*(name for name in own if name in (MARGINAL, LEXICAL)), next(iter(own))])
        for source, prediction in own.items():
            domain = people.where(prediction.answers.valid)
            f1 = _f1(trait, prediction, domain)
            out.add(source, "macro_f1", f1, domain, bounds=UNIT, item=item)
            scores.setdefault((size, source, ""), []).append((f1, domain))
            _add_fit(out, source, trait, prediction, domain)
            if source == MARGINAL:
                continue
            for versus in (name for name in rivals if name != source and (source != LEXICAL or name == MARGINAL)):
                shared = domain.where(own[versus].answers.valid)
                gap = _f1(trait, prediction, shared) - _f1(trait, own[versus], shared)
                _add_test(out, source, gap, shared, item=item, versus=versus)
                scores.setdefault((size, source, versus), []).append((gap, shared))
            _add_subgroups(out, source, trait, prediction, domain, groups)
            if source == LEXICAL:
                continue
            out.unusable(source, prediction.answers.reason, people, item)
            if categories and LEXICAL in own:
                ours, theirs = (each.choice == trait.classes for each in (prediction, own[LEXICAL]))
                for outcome, mask in (("only_model", ours & ~theirs), ("only_lexical", theirs & ~ours)):
                    key = {"item": item, "group": f"right={outcome}", "versus": LEXICAL}
                    _add_categories(out, source, categories, domain.where(mask), domain.where(~mask), key)
    for (size, source, versus), found in scores.items():
        if len(found) > 1 and len(found) == sum(len(trait.item.options) == size for trait in traits):
            mean = np.mean([values for values, _ in found], axis=0)
            domain = found[0][1].replicates.domain(np.any([each.mask for _, each in found], axis=0))
            if versus:
                _add_test(out, source, mean, domain, term=f"{size} classes", versus=versus)
            else:
                out.add(source, "macro_f1", mean, domain, bounds=UNIT, term=f"{size} classes")


def _f1(trait: Trait, prediction: Prediction, domain: Domain) -> np.ndarray:
    return macro_f1(domain.table(trait.human.values, trait.one_hot(prediction.choice)))


def _add_test(out: Estimates, source: str, gap: np.ndarray, domain: Domain, **key: Any) -> None:
    if np.ptp(gap) < 1e-12:
        out.put(source, "macro_f1_diff", gap[0], domain.n, note="the sample shows no variation to test", **key)
        return
    found = out.add(source, "macro_f1_diff", gap, domain, bounds=SIGNED, **key)
    if found.std_error > 0:
        p = 2 * stdtr(domain.df, -abs(found.estimate) / found.std_error)
        out.put(source, "macro_f1_p", p, domain.n, note="two-sided; not adjusted for the number of tests", **key)


def _add_fit(out: Estimates, source: str, trait: Trait, prediction: Prediction, domain: Domain) -> None:
    item, chosen = trait.item.name, trait.one_hot(prediction.choice)
    for option, share in zip(trait.item.options, domain.means(chosen).T, strict=True):
        out.add(source, "class_share", share, domain, proportion=True, item=item, option=option)
    if source == MARGINAL or not domain.n:
        return
    out.add(source, "class_skew", domain.means(prediction.choice - trait.classes), domain, item=item)
    add_probability_scores(out, source, Guess(trait.human, prediction.answers), domain, {"item": item, "group": ""})
    x, y = (_ranks(each, domain) for each in (trait.scores, prediction.position.round(12)))
    r = correlation(domain.means(np.column_stack([x, y, x * x, y * y, x * y]))).clip(-1, 1)
    interval = transformed_interval(r, domain, np.arctanh, np.tanh)
    out.add(source, "rank_correlation", r, domain, bounds=SIGNED, interval=interval, undefined=CONSTANT, item=item)


def _ranks(values: np.ndarray, domain: Domain) -> np.ndarray:
    """Weighted mid-ranks among the members."""
    index = np.unique(values[domain.rows], return_inverse=True)[1]
    weights, ranks = np.bincount(index, domain.replicates.weights[domain.rows]), np.zeros(len(values))
    ranks[domain.rows] = ((weights.cumsum() - weights / 2) / weights.sum())[index]
    return ranks


def _add_subgroups(
    out: Estimates, source: str, trait: Trait, prediction: Prediction, domain: Domain, groups: Sequence[Answers]
) -> None:
    item, gaps = trait.item.name, prediction.choice - trait.classes
    for variable in groups:
        for code, members in zip(variable.item.options, variable.values.T > 0, strict=True):
            inside, outside = domain.where(members), domain.where(variable.valid & ~members)
            if not inside.n:
                continue
            group, errors = f"{variable.item.name}={code}", inside.means(gaps != 0)
            out.add(source, "error_rate", errors, inside, proportion=True, item=item, group=group)
            out.add(source, "class_skew", inside.means(gaps), inside, item=item, group=group)
            smaller, excess = min(inside, outside, key=lambda each: each.n), errors - outside.means(gaps != 0)
            out.add(source, "error_rate_diff", excess, smaller, bounds=SIGNED, item=item, group=group, versus="others")


def _add_categories(out: Estimates, source: str, counts: Counts, some: Domain, rest: Domain, key: dict) -> None:
    """The categories of words that are most common, as a share of a person's words, among `some`."""
    if min(some.n, rest.n) < 2 or not counts.terms:
        return
    rates = counts.rates.toarray()
    moments = np.stack([rates, rates**2], axis=-1)
    d = cohens_d(some.means(moments), some.n, rest.means(moments), rest.n)
    columns = [each for each in np.argsort(-np.nan_to_num(d[0]), kind="stable")[:LISTED] if d[0, each] > 0]
    for column in columns:
        out.add(source, "cohens_d", d[:, column], some, term=counts.terms[column], **key)
    add_log_odds(out, source, counts, some, rest, columns, **key)
