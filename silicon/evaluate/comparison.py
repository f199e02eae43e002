"""Everything that `silicon compare` estimates, over items, sources and subgroups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from silicon.errors import InputError, preview
from silicon.evaluate.associations import Columns, add_across, add_within
from silicon.evaluate.baselines import Attribute, Baselines, fit_baselines
from silicon.evaluate.caricature import add_group_spread, add_order_effect
from silicon.evaluate.estimates import SIGNED, Estimates
from silicon.evaluate.individuals import Guess, add_agreement, add_contrast, add_probability_scores, add_scores
from silicon.evaluate.marginals import Gaps, Marginal, add_gaps, add_histogram, add_marginal, add_shares_without
from silicon.evaluate.regression import Formula, add_regression
from silicon.evaluate.scales import binned, expected_number, has_order, quantile_edges
from silicon.evaluate.verdicts import Judge, Margins
from silicon.stats.replicates import Domain, Replicates, seeded_order
from silicon.survey import ABSENT, Answers, Source
from silicon.survey.answers import code_order

MOST_GROUPS = 100
MOST_CONTRASTED = 6  # with more sources than this, each is set against the first only
REGRESSION = "baseline:regression"


@dataclass
class Comparison:
    """The humans' answers, the sources that are set against them, and the design that they share."""

    humans: Sequence[Answers]
    sources: Sequence[Source]
    replicates: Replicates
    ids: np.ndarray
    by: Sequence[Answers] = ()
    given: Sequence[Answers] = ()  # what the model was told
    told: Mapping[str, Sequence[str]] | None = None  # of that, each source's own; None where nobody knows
    margins: Margins = field(default_factory=Margins)
    complete_cases: bool = False
    paired: bool = True  # False where each source has respondents of its own, in rows after the humans'
    bins: int = 5  # the groups that a number is cut into for Cramér's V
    without: Mapping[str, str] = field(default_factory=dict)  # item -> an option to give the shares without, too
    formulas: Sequence[Formula] = ()
    predictors: Mapping[str, Answers] = field(default_factory=dict)
    out: Estimates = field(default_factory=Estimates)

    def estimates(self) -> pd.DataFrame:
        fitted = {}
        for name, answers in self.items.items():
            self._add_coverage(answers)
            if name not in self.validated:
                self._add_alone(answers)
                continue
            self._add_marginals(answers)
            if self.paired and (regression := self._add_individuals(answers).answers.get(REGRESSION)):
                fitted[name] = regression
        self._add_associations(fitted)
        for formula in self.formulas:
            add_regression(self.out, formula, self.items[formula.outcome], self.predictors, self.cases)
        return self.out.table()

    @cached_property
    def items(self) -> dict[str, dict[str, Answers]]:
        return {human.item.name: same_options(human, self.sources) for human in self.humans}

    @cached_property
    def validated(self) -> dict[str, dict[str, Answers]]:
        """The items that some human answered."""
        return {name: answers for name, answers in self.items.items() if answers["human"].valid.any()}

    @cached_property
    def everybody(self) -> Domain:
        return self.replicates.domain(np.ones(len(self.ids), bool))

    @cached_property
    def cases(self) -> Domain:
        if not self.complete_cases:
            return self.everybody
        valid: dict[str, list[np.ndarray]] = {}
        for answers in self.validated.values():
            for source, each in answers.items():
                valid.setdefault(source, []).append(each.valid)
        complete = [np.all(each, axis=0) for each in valid.values()]
        cases = self.everybody.where((np.all if self.paired else np.any)(complete, axis=0)) if valid else self.everybody
        if not cases.n:
            raise InputError(
                f"Nobody has a human and a synthetic answer to all of {preview(self.validated)}; "
                "name fewer --items or drop --complete-cases."
            )
        return cases

    @cached_property
    def groups(self) -> dict[str, Domain]:
        return {"": self.cases} | {group: self.cases.where(mask) for group, mask in self._masks.items()}

    @cached_property
    def attributes(self) -> list[Attribute]:
        """What the baselines learn from. Where nobody knows what the model was told, all that is at hand stands in."""
        known = self.given if self.told is not None else [*self.by, *(a["human"] for a in self.validated.values())]
        usable = {each.item.name: each for each in known if each.item.kind != "text" and each.valid.any()}
        return [Attribute(each, self.replicates.weights) for each in usable.values()]

    @cached_property
    def _masks(self) -> dict[str, np.ndarray]:
        return subgroups(self.by)

    @cached_property
    def _order(self) -> np.ndarray:
        return seeded_order(self.ids)

    def _judge(self, source: str, name: str) -> Judge:
        return Judge(self.out, self.margins, source, self.items[name]["human"].item)

    def _add_coverage(self, answers: dict[str, Answers]) -> None:
        """Who has no usable answer, and why; and how the order of the options moved those that there are."""
        name = answers["human"].item.name
        for source, each in answers.items():
            asked = self.everybody.where(each.reason != ABSENT)
            self.out.unusable(source, each.reason, asked, name)
            for group, members in self._masks.items():
                domain = asked.where(members)
                shares = domain.means(1.0 - each.valid)
                self.out.add(source, "unusable", shares, domain, proportion=True, item=name, group=group)
        for each_source in self.sources:
            if name in each_source.first and answers["human"].item.categorical:
                add_order_effect(
                    self.out, each_source.name, answers[each_source.name], each_source.first[name], self.cases
                )

    def _add_alone(self, answers: dict[str, Answers]) -> None:
        """A question that no human was asked."""
        name = answers["human"].item.name
        for source, each in _others(answers).items():
            for group, domain in self.groups.items():
                key = {"item": name, "group": group, "note": "not validated: no human answered this"}
                add_marginal(self.out, source, Marginal(each, domain.where(each.valid)), key)

    def _add_marginals(self, answers: dict[str, Answers]) -> None:
        out, human = self.out, answers["human"]
        name = human.item.name
        common = np.all([each.valid for each in answers.values()], axis=0) if self.paired else human.valid
        edges = None if human.item.categorical else quantile_edges(human, self.replicates.weights, 8)
        for group, domain in self.groups.items():
            key = {"item": name, "group": group}
            add_marginal(out, "human", Marginal(human, domain.where(common)), key)
            answered = self.everybody.where(human.valid & self._masks.get(group, True))
            add_marginal(out, "human", Marginal(human, answered), key, suffix="_all")
        self._add_shape("human", Marginal(human, self.cases.where(common)), edges)
        for source, each in _others(answers).items():
            gaps: dict[str, Gaps] = {}
            pairs: dict[str, tuple[Marginal, Marginal]] = {}
            for group, domain in self.groups.items():
                key = {"item": name, "group": group}
                own = domain.where(each.valid & human.valid if self.paired else each.valid)
                pairs[group] = Marginal(human, own if self.paired else domain.where(human.valid)), Marginal(each, own)
                add_marginal(out, source, pairs[group][1], key)
                gaps[group] = add_gaps(out, source, *pairs[group], key)
            # In groups made from the answer itself the humans all agree, and even a perfect model is far off.
            variables = [each.item.name for each in self.by if not each.item.reveals(human.item)]
            fair = {group: each for group, each in gaps.items() if group.partition("=")[0] in ["", *variables]}
            asked = self.cases.where(each.reason != ABSENT)
            self._judge(source, name).doubting(asked.means(1.0 * (each.reason == "unmatched"))[0]).marginals(fair)
            self._add_shape(source, pairs[""][1], edges)
            for variable in variables:
                within = [pair for group, pair in pairs.items() if group.startswith(f"{variable}=")]
                humans, others = [a for a, _ in within], [b for _, b in within]
                add_group_spread(out, source, humans, others, gaps[""].domain, {"item": name, "item2": variable})

    def _add_shape(self, source: str, marginal: Marginal, edges: np.ndarray | None) -> None:
        name = marginal.answers.item.name
        if edges is not None:
            add_histogram(self.out, source, marginal, edges, {"item": name})
        elif name in self.without:
            add_shares_without(self.out, source, marginal, self.without[name], {"item": name})

    def _add_individuals(self, answers: dict[str, Answers]) -> Baselines:
        out, human = self.out, answers["human"]
        name, categorical = human.item.name, human.item.categorical
        guesses = {source: Guess(human, each) for source, each in _others(answers).items()}
        valid = [each.answers.valid for each in guesses.values()]
        # Baselines learn from everybody who answered: those fitted to a small run alone would flatter the model.
        weights = self.replicates.weights * (self.cases.mask & human.valid)
        baselines = fit_baselines(human, self.attributes, weights, self._order, regression=self.told is not None)
        rivals = {source: Guess(human, each) for source, each in baselines.answers.items()}
        # The levels of the best single attribute sort people by how predictable they are.
        levels = {g: self.cases.where(mask) for g, mask in baselines.best.groups().items()} if baselines.best else {}
        levels = {
            group: domain for group, domain in levels.items() if domain.where(human.valid & np.any(valid, axis=0)).n
        }
        once = {guess.drew_once for guess in guesses.values()}
        yardstick = "baseline:single" if baselines.best else "baseline:marginal"
        for group, members in (levels | self.groups).items():
            key: dict[str, Any] = {"item": name, "group": group}
            members, named = members.where(human.valid), group in self.groups
            shown = {source: rival for source, rival in rivals.items() if named or source == yardstick}
            for source, guess in guesses.items():
                domain = members.where(guess.answers.valid)
                add_scores(out, source, guess, domain, key)
                if named:
                    add_agreement(out, source, guess, domain, key)
                if named and categorical:
                    add_probability_scores(out, source, guess, domain, key)
                for each, rival in shown.items():
                    add_contrast(out, source, guess, each, rival, domain, key)
            domain = members.where(np.all(valid, axis=0))
            for source, rival in shown.items():
                add_scores(out, source, rival if False in once else rival.as_one_draw, domain, key)
                if len(once) == 2:
                    add_scores(out, source, rival.as_one_draw, domain, key | {"term": "one draw"})
                if categorical and False in once and not group:
                    add_probability_scores(out, source, rival, domain, key)
            if baselines.best and group in levels:
                self._add_predictability(rivals[yardstick], domain, key | {"item2": baselines.best.answers.item.name})
        for source, guess in guesses.items():
            self._judge_individuals(source, guess, baselines, weights)
        self._add_source_contrasts(guesses)
        return baselines

    def _judge_individuals(self, source: str, guess: Guess, baselines: Baselines, weights: np.ndarray) -> None:
        """Against the best of the attributes that this source was told, whatever is compared beside it."""
        human, judge = guess.human, self._judge(source, guess.human.item.name)
        if not human.item.categorical:
            return judge.skip("individuals", "a number has no Brier score")
        if self.told is not None and baselines.best and baselines.best.answers.item.name not in self.told[source]:
            own = [each for each in self.attributes if each.answers.item.name in self.told[source]]
            baselines = fit_baselines(human, own, weights, self._order, regression=False)
        versus = "baseline:single" if baselines.best else "baseline:marginal"
        if versus not in baselines.answers:
            return judge.skip("individuals", "too few respondents for a baseline")
        rival, domain = Guess(human, baselines.answers[versus]), self.cases.where(human.valid & guess.answers.valid)
        return judge.individuals(add_contrast(Estimates(), source, guess, versus, rival, domain, {}), versus)

    def _add_predictability(self, single: Guess, domain: Domain, key: dict[str, Any]) -> None:
        """The share of a group that gives its commonest answer, or for a number the share of variance it removes."""
        human = Marginal(single.human, domain)
        if single.human.item.categorical:
            commonest = human.shares[:, np.nan_to_num(human.shares[0]).argmax()]
            self.out.add("baseline:single", "predictability", commonest, domain, proportion=True, **key)
        else:
            overall = Marginal(single.human, self.cases.where(single.answers.valid)).sd
            removed = 1 - human.sd**2 / np.where(overall > 0, overall, np.nan) ** 2
            self.out.add("baseline:single", "predictability", removed, domain, bounds=(-np.inf, 1), **key)

    def _add_source_contrasts(self, guesses: dict[str, Guess]) -> None:
        pairs = list(combinations(guesses, 2))
        for versus, source in pairs if len(guesses) <= MOST_CONTRASTED else pairs[: len(guesses) - 1]:
            guess, rival = guesses[source], guesses[versus]
            item = guess.human.item
            domain = self.cases.where(guess.human.valid & guess.answers.valid & rival.answers.valid)
            add_contrast(self.out, source, guess, versus, rival, domain, {"item": item.name})
            human, own, other = (Marginal(each, domain) for each in (guess.human, guess.answers, rival.answers))
            key: dict[str, Any] = {"item": item.name, "versus": versus}
            if has_order(item):
                self.out.add(source, "mean_contrast", own.mean - other.mean, domain, **key)
            if item.categorical:
                for option, gap in zip(item.options, (own.shares - other.shares).T, strict=True):
                    self.out.add(source, "share_contrast", gap, domain, bounds=SIGNED, option=option, **key)
                closer = (np.abs(own.shares - human.shares) - np.abs(other.shares - human.shares)).sum(axis=1) / 2
                self.out.add(source, "total_variation_diff", closer, domain, bounds=SIGNED, **key)

    def _categories(self, answers: dict[str, Answers]) -> dict[str, Answers]:
        """Every source's answers to a variable as categories, for Cramér's V."""
        if answers["human"].item.categorical:
            return answers
        if self.bins:
            edges = quantile_edges(answers["human"], self.replicates.weights, self.bins)
        else:
            edges = np.unique(np.concatenate([expected_number(each)[each.valid] for each in answers.values()]))[:-1]
            if len(edges) >= 2 * MOST_GROUPS:
                raise InputError(f"{answers['human'].item.name} has too many values for `bins = 0`; choose some bins.")
        return {source: binned(each, edges) for source, each in answers.items()}

    def _add_associations(self, fitted: dict[str, Answers]) -> None:
        out, cases = self.out, self.cases
        items = {name: self._categories(answers) for name, answers in self.validated.items()}
        given = {each.answers.item.name: {"human": each.answers} for each in self.attributes if self.paired}
        variables = items | {name: self._categories(each) for name, each in given.items() if name not in items}
        if not variables:
            return
        humans = {name: answers["human"] for name, answers in variables.items()}

        def rows(*sources: str) -> dict[str, np.ndarray]:
            return {
                name: np.all([answers[each].valid for each in sources if each in answers], axis=0)
                for name, answers in variables.items()
            }

        names = [source.name for source in self.sources]
        common = Columns(humans, rows("human", *(names if self.paired else [])))
        among_common = add_within(out, "human", common, items, cases)
        for source in names:
            own = {name: answers[source] for name, answers in items.items() if source in answers}
            if not own:
                continue
            columns = Columns(own, rows("human", source) if self.paired else rows(source))
            add_within(out, source, columns, own, cases)
            if not self.paired:
                continue
            same = all(np.array_equal(common.used[name], columns.used[name]) for name in variables)
            matched = common if same else Columns(humans, columns.used)
            among = among_common if same else add_within(Estimates(), "human", matched, items, cases)
            gaps = add_across(out, source, matched, columns, among, (self.told or {}).get(source) or given, cases)
            for name in own:
                if name in gaps:
                    self._judge(source, name).associations(gaps[name])
                else:
                    self._judge(source, name).skip("associations", "no other variable to relate it to")
        if len(fitted := {name: each for name, each in fitted.items() if each.item.categorical}) > 1:
            add_within(out, REGRESSION, Columns(fitted, common.used), fitted, cases)


def _others(answers: dict[str, Answers]) -> dict[str, Answers]:
    return {source: each for source, each in answers.items() if source != "human"}


def same_options(human: Answers, sources: Sequence[Source]) -> dict[str, Answers]:
    """Every source's answers to an item, the humans' included, over one list of options."""
    answers = {"human": human} | {s.name: s.answers[human.item.name] for s in sources if human.item.name in s.answers}
    options = {code: label for each in answers.values() for code, label in each.item.options.items()}
    if len(options) > len(human.item.options):
        options = {code: options[code] for code in sorted(options, key=code_order)}
    item = replace(human.item, options=options)
    return {source: replace(each.widened(item), item=item) for source, each in answers.items()}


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
