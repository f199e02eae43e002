"""One item's distribution in each source and group, and the verdicts on levels, spread and subgroups."""

from silicon.evaluate.caricature import add_group_spread, add_order_effect
from silicon.evaluate.comparison import Comparison
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.marginals import Gaps, Marginal, add_gaps, add_histogram, add_marginal, add_shares_without
from silicon.evaluate.scales import quantile_edges
from silicon.evaluate.verdicts import Judge
from silicon.survey import ABSENT

HISTOGRAM_BINS = 8


def add_coverage(out: Estimates, study: Comparison, name: str) -> None:
    """Who has no usable answer, and why; and how the order of the options moved those that there are."""
    answers = study.items[name]
    for source, each in answers.items():
        asked = study.everybody.where(each.reason != ABSENT)
        out.unusable(source, each.reason, asked, name)
        for group, members in study.masks.items():
            domain = asked.where(members)
            out.add(source, "unusable", domain.means(~each.valid), domain, proportion=True, item=name, group=group)
    for shown in study.sources:
        if name in shown.first and answers["human"].item.categorical:
            add_order_effect(out, shown.name, answers[shown.name], shown.first[name], study.cases)


def add_unvalidated(out: Estimates, study: Comparison, name: str) -> None:
    """A question that no human was asked."""
    for source, each in study.synthetic(name).items():
        for group, domain in study.groups.items():
            key = {"item": name, "group": group, "note": "not validated: no human answered this"}
            add_marginal(out, source, Marginal(each, domain.where(each.valid)), key)


def add_levels(out: Estimates, study: Comparison, name: str) -> None:
    human = study.items[name]["human"]
    common = study.common(name)
    edges = None if human.item.categorical else quantile_edges(human, study.replicates.weights, HISTOGRAM_BINS)

    def add_shape(source: str, marginal: Marginal) -> None:
        if edges is not None:
            add_histogram(out, source, marginal, edges, {"item": name})
        elif name in study.without:
            add_shares_without(out, source, marginal, study.without[name], {"item": name})

    for group, domain in study.groups.items():
        key = {"item": name, "group": group}
        add_marginal(out, "human", Marginal(human, domain.where(common)), key)
        answered = study.everybody.where(human.valid & study.masks.get(group, True))
        add_marginal(out, "human", Marginal(human, answered), key, suffix="_all")
    add_shape("human", Marginal(human, study.cases.where(common)))
    # In groups made from the answer itself the humans all agree, and even a perfect model is far off.
    variables = [each.item.name for each in study.by if not each.item.reveals(human.item)]
    for source, each in study.synthetic(name).items():
        gaps: dict[str, Gaps] = {}
        pairs: dict[str, tuple[Marginal, Marginal]] = {}
        for group, domain in study.groups.items():
            key = {"item": name, "group": group}
            own = domain.where(each.valid & human.valid if study.paired else each.valid)
            pairs[group] = Marginal(human, own if study.paired else domain.where(human.valid)), Marginal(each, own)
            add_marginal(out, source, pairs[group][1], key)
            gaps[group] = add_gaps(out, source, *pairs[group], key)
        unmatched = study.cases.where(each.reason != ABSENT).means(each.reason == "unmatched")[0]
        judge = Judge(out, study.margins, source, human.item).doubting(unmatched)
        judge.marginals({group: gap for group, gap in gaps.items() if group.partition("=")[0] in ["", *variables]})
        add_shape(source, pairs[""][1])
        for variable in variables:
            within = [pair for group, pair in pairs.items() if group.startswith(f"{variable}=")]
            add_group_spread(out, source, within, gaps[""].domain, {"item": name, "item2": variable})
