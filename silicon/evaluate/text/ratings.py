"""Blind ratings of human and synthetic texts, by a model or by the user's raters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from silicon.evaluate.estimates import SIGNED, Estimates
from silicon.evaluate.scales import moments, positions
from silicon.evaluate.text.corpus import Corpus, add_pair, repeated
from silicon.stats.crossed import crossed
from silicon.stats.replicates import Domain
from silicon.survey import Answers


@dataclass(frozen=True)
class Ratings:
    """A row for each time that a text was read."""

    judge: str  # "model-labelled" or "raters"
    texts: np.ndarray  # positions in the corpus
    raters: np.ndarray
    answers: Sequence[Answers]


def add_ratings(
    out: Estimates, corpus: Corpus, ratings: Ratings, truths: Mapping[str, Answers], by: Sequence[Answers]
) -> None:
    """`truths` has, for some of the rated items, the writers' own answers in the same codes."""
    design = crossed(repeated(corpus.replicates, ratings.texts), ratings.raters)
    writers = corpus.writers[ratings.texts]
    groups = {"": np.ones(len(writers), bool)} | {
        f"{each.item.name}={code}": members[writers] > 0
        for each in by
        for code, members in zip(each.item.options, each.values.T, strict=True)
    }
    for answers in ratings.answers:
        key = {"item2": answers.item.name, "term": ratings.judge}
        measures = list(_measures(answers, truths.get(answers.item.name), writers))
        if truth := truths.get(answers.item.name):
            known = design.domain((corpus.sources[ratings.texts] == "human") & answers.valid & truth.valid[writers])
            lift = _lift(answers.values, truth.widened(answers.item).values[writers], known)
            out.add("human", "judge_lift", lift, known, bounds=SIGNED, item2=answers.item.name, term=ratings.judge)
        for source, item, own, theirs in corpus.pairs():
            for group, members in groups.items() if item else [("", groups[""])]:
                for metric, values, usable, more in measures[: 1 if group else None]:
                    ours, human = (design.domain(each[ratings.texts] & members & usable) for each in (own, theirs))
                    if ours.n and human.n:
                        means = ours.means(values), human.means(values)
                        add_pair(out, source, metric, means, (ours, human), item=item, group=group, **key, **more)


def _lift(guesses: np.ndarray, truth: np.ndarray, domain: Domain) -> np.ndarray:
    """How much more often a judge is right than if its guesses were dealt to the texts at random."""
    return domain.means((guesses * truth).sum(axis=1)) - (domain.means(guesses) * domain.means(truth)).sum(axis=1)


def _measures(
    answers: Answers, truth: Answers | None, writers: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray, dict]]:
    """What is averaged, and over which ratings. The first is the item's headline."""
    item = answers.item
    if truth:
        right = (answers.values * truth.widened(item).values[writers]).sum(axis=1)
        yield "rating_correct", right, answers.valid & truth.valid[writers], {"proportion": True}
    if len(item.scale) > 2:
        on_scale, total, _ = moments(answers).T
        bounds = np.nanmin(positions(item)), np.nanmax(positions(item))
        yield "rating_mean", total / np.maximum(on_scale, 1e-300), answers.valid & (on_scale > 0), {"bounds": bounds}
    for option, chances in zip(item.options, answers.values.T, strict=True):
        yield "rating_share", chances, answers.valid, {"proportion": True, "option": option}
