"""Each method's bias, error and coverage over many subsamples, and how many interviews a study needs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from silicon.report.blocks import Figure, Section, Table
from silicon.report.plots import COLOURS, INK, RULE
from silicon.report.result import Result
from silicon.report.sections.calibration_methods import (
    MOST_FINDINGS,
    NAMES,
    figure,
    group_label,
    mode,
    per_item,
    statistic_label,
)
from silicon.report.words import answer, title

ORDER = 11
SOURCES = ["corrected", "human", "calibrated", "synthetic"]
METRICS = {"bias": "Bias", "rmse": "Error (RMSE)", "mean_std_error": "Standard error", "coverage": "Coverage"}


def build(result: Result) -> Section | None:
    if mode(result) != "audit":
        return None
    about, rows = result.about["calibration"], result.select(metric=list(METRICS), source=SOURCES)
    record = rows.set_index(["item", "group", "option", "source", "metric"])["estimate"].to_dict()
    lead = (
        f"All but {about['n']:,} random respondents were hidden, {about['repeats']:,} times over, and each method's "
        "estimate was set against the whole file's. Bias and errors of shares are in points. Coverage is how often the "
        "95% interval held the file's value; the raw synthetic one is the same every time, so it always or never does."
    )
    findings = _findings(result, rows[rows["group"] == ""])
    return Section(
        "Audit and planning",
        [lead, *_overview(result), *(_item(result, item, record) for item in about["items"])],
        findings,
    )


def _findings(result: Result, rows: pd.DataFrame) -> list[str]:
    about, keys = result.about["calibration"], ["item", "option"]
    rows = rows.dropna(subset="estimate")
    means = rows.groupby(["metric", "source"])["estimate"].mean()
    if ("coverage", "corrected") not in means:
        return [f"No subsample of {about['n']:,} had enough different answers for an estimate."]
    errors = rows[rows["metric"] == "mean_std_error"].pivot(index=keys, columns="source", values="estimate")
    findings = [
        f"With {about['n']:,} humans, the corrected 95% intervals held the file's own value "
        f"{means['coverage', 'corrected']:.1%} of the time, and the subsample's own {means['coverage', 'human']:.1%}. "
        f"The corrected standard error is on average {(errors['corrected'] / errors['human']).mean():.2f} of the "
        "subsample's own."
    ]
    for item, margin, need in sorted(_needs(result), key=lambda each: -np.nan_to_num(np.ptp(each[2].to_numpy())))[
        :MOST_FINDINGS
    ]:
        start = f"{title(result, item)}: a margin of {margin}"
        findings.append(
            f"{start} is out of reach, since the whole survey's own is wider."
            if need.isna().any()
            else f"{start} needs about {need['corrected']:,.0f} interviews with the model and "
            f"{need['human']:,.0f} without."
        )
    return findings


def _needs(result: Result) -> list[tuple[str, str, pd.Series]]:
    """Each item, its planned margin in words, and the interviews that it needs by source."""
    margin = result.about["calibration"]["margin"]
    rows = result.select(metric="interviews_needed", term=[f"{margin:g}", f"{2 * margin:g} sd"])
    by_item = rows.drop_duplicates(["item", "source"]).groupby("item", sort=False)
    return [(item, _margin(same["term"].iloc[0]), same.set_index("source")["estimate"]) for item, same in by_item]


def _overview(result: Result) -> list[Table]:
    lines = [
        [
            title(result, item),
            margin,
            *(figure(need[each], ",.0f") or "out of reach" for each in ("corrected", "human")),
        ]
        for item, margin, need in _needs(result)
    ]
    table = Table(["Item", "Margin of error", "With the model", "Without"], lines, "Interviews needed.", 2)
    return [table] if len(lines) > 1 else []


def _item(result: Result, item: str, record: dict[tuple[str, ...], float]) -> Section:
    truths = result.select(metric=["share_all", "mean_all"], item=item)
    overall = list(truths[truths["group"] == ""].itertuples())
    planned = result.select(metric=["margin_of_error", "interviews_needed"], item=item)
    blocks: list[Any] = [_record(record, {statistic_label(result, row): row for row in overall}, "Answer", "")]
    for option, rows in planned.groupby("option", sort=False):
        what = f"the share for {answer(result, item, option)}, the least precise" if option else "the mean"
        curve, needs = (rows[rows["metric"] == metric] for metric in ("margin_of_error", "interviews_needed"))
        caption = f"The 95% margin of error of {what}, with the survey's own sampling error counted."
        blocks.append(Figure(f"planning-{item}-{option}", caption, partial(_draw, curve, bool(option)), (7.5, 2.8)))
        counts = {source: needs[needs["source"] == source] for source in ("corrected", "human")}
        lines = [
            [name, *(figure(each, ",.0f") or "out of reach" for each in counts[source]["estimate"])]
            for source, name in (("corrected", "With the model"), ("human", "Without"))
        ]
        blocks.append(Table(["Margin", *map(_margin, counts["human"]["term"])], lines, "Interviews needed."))
        grouped = truths[(truths["group"] != "") & (truths["option"] == option)]
        if groups := {group_label(result, row.group): row for row in grouped.itertuples()}:
            caption = "Within groups, over the subsamples that hold 20 or more answers that are not all the same."
            blocks.append(_record(record, groups, "Group", caption))
    return per_item(result, item, blocks)


def _record(record: dict[tuple[str, ...], float], truths: dict[str, Any], first: str, caption: str) -> Table:
    lines = []
    for name, truth in truths.items():
        known = figure(truth.estimate, ".1%" if truth.option else ".2f")
        for position, source in enumerate(SOURCES):
            found = [
                record.get((truth.item, truth.group, truth.option, source, each), float("nan")) for each in METRICS
            ]
            cells = [figure(each * 100, ".1f") if truth.option else figure(each, ".3f") for each in found[:3]]
            lines.append(["" if position else f"{name} ({known})", NAMES[source], *cells, figure(found[3], ".1%")])
    return Table([f"{first} (file's value)", "Method", *METRICS.values()], lines, caption, 2)


def _margin(term: str) -> str:
    return f"±{term}" if term.endswith("sd") else f"±{float(term) * 100:g} points"


def _draw(curve: pd.DataFrame, share: bool, canvas: Any) -> None:
    axes, sizes = canvas.subplots(), sorted(set(curve["term"].astype(int)))
    for source, name, look in (
        ("human", "Without the model", (INK, "o")),
        ("corrected", "With it", (COLOURS[0], "D")),
    ):
        rows = curve[curve["source"] == source]
        margins = rows["estimate"] * (100 if share else 1)
        axes.plot(rows["term"].astype(int), margins, color=look[0], marker=look[1], markersize=4, label=name)
    axes.set(xscale="log", xlabel="Human interviews", ylabel="Margin of error" + " (points)" * share, ylim=(0, None))
    ticks = [
        size for size in (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 50_000) if sizes[0] <= size <= sizes[-1]
    ]
    axes.set_xticks(ticks or sizes, [f"{size:,}" for size in ticks or sizes])
    axes.minorticks_off()
    axes.grid(color=RULE)
    axes.legend(frameon=False)
