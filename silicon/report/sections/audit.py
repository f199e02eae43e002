"""Each method's bias, error and coverage over many subsamples, and how many interviews a study needs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from silicon.report.blocks import Figure, Section, Table
from silicon.report.calibration_words import (
    MOST_FINDINGS,
    NAMES,
    figure,
    group_label,
    mode,
    per_item,
    statistic_label,
)
from silicon.report.plots import COLOURS, INK, RULE
from silicon.report.result import Result
from silicon.report.words import answer, title

ORDER = 11
SOURCES = ["corrected", "human", "calibrated", "synthetic"]
PLANS = {"corrected": "With the model", "human": "Without the model"}
METRICS = {"bias": "Bias", "rmse": "Error (RMSE)", "mean_std_error": "Standard error", "coverage": "Coverage"}


def build(result: Result) -> Section | None:
    if mode(result) != "audit":
        return None
    about = result.about["calibration"]
    lead = (
        f"All but {about['n']:,} random respondents were hidden, {about['repeats']:,} times over, and each method's "
        "estimate was set against the whole file's. Bias and errors of shares are in points. Coverage is how often the "
        "95% interval held the file's value; the raw synthetic one is the same every time, so it always or never does."
    )
    findings = _findings(result, result.select(metric=list(METRICS), source=SOURCES, group=""))
    return Section(
        "Audit and planning",
        [lead, *_overview(result), *(_item(result, item) for item in about["items"])],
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
    most_saved = sorted(_needs(result), key=lambda each: -np.nan_to_num(np.ptp(each[2])))
    for item, margin, (assisted, alone) in most_saved[:MOST_FINDINGS]:
        start = f"{title(result, item)}: a margin of {margin}"
        findings.append(
            f"{start} is out of reach, since the whole survey's own is wider."
            if np.isnan(alone)
            else f"{start} needs about {assisted:,.0f} interviews with the model and {alone:,.0f} without."
        )
    return findings


def _needs(result: Result) -> list[tuple[str, str, list[float]]]:
    """Each item, its planned margin in words, and the interviews that it needs with the model and without."""
    about, needs = result.about["calibration"], []
    terms = f"{about['margin']:g}", f"{2 * about['margin']:g} sd"
    for item in about["items"]:
        if term := next((each for each in terms if result.row("interviews_needed", item, term=each)), None):
            rows = [result.row("interviews_needed", item, term=term, source=source) for source in PLANS]
            needs.append((item, _margin(term), [row.estimate for row in rows]))
    return needs


def _overview(result: Result) -> list[Table]:
    lines = [[title(result, item), margin, *map(_interviews, need)] for item, margin, need in _needs(result)]
    table = Table(["Item", "Margin of error", *PLANS.values()], lines, "Interviews needed.", 2)
    return [table] if len(lines) > 1 else []


def _item(result: Result, item: str) -> Section:
    record: dict[tuple[str, ...], float] = {
        (row.group, row.option, row.source, metric): row.estimate
        for metric in METRICS
        for row in result.rows(metric, item)
    }
    truths = result.rows("share_all", item) + result.rows("mean_all", item)
    overall = {statistic_label(result, row): row for row in truths if not row.group}
    blocks: list[Any] = [_record(record, overall, "Answer", "")]
    for shares, what in (True, "the least precise share"), (False, "the mean"):
        curve, needs = (_planned(result, metric, item, shares) for metric in ("margin_of_error", "interviews_needed"))
        if not curve["human"]:
            continue
        if len(blocks) == 1:  # one figure an item, since figures are most of the time that a report takes
            caption = f"The 95% margin of error of {what}, with the survey's own sampling error counted."
            blocks.append(Figure(f"planning-{item}", caption, partial(_draw, curve, shares), (7.5, 2.8)))
        lines = [[name, *(_interviews(row.estimate) for row in needs[source])] for source, name in PLANS.items()]
        header = ["Margin", *(_margin(row.term) for row in needs["human"])]
        blocks.append(Table(header, lines, f"Interviews needed for {what}."))
        option = curve["human"][0].option
        if groups := {group_label(result, row.group): row for row in truths if row.group and row.option == option}:
            which = f"The share for {answer(result, item, option)}" if shares else "The mean"
            caption = f"{which} within groups, over the subsamples that hold 20 or more answers, not all the same."
            blocks.append(_record(record, groups, "Group", caption))
    return per_item(result, item, blocks)


def _planned(result: Result, metric: str, item: str, shares: bool) -> dict[str, list[Any]]:
    rows = [row for row in result.rows(metric, item) if bool(row.option) == shares]
    return {source: [row for row in rows if row.source == source] for source in PLANS}


def _interviews(needed: float) -> str:
    return figure(needed, ",.0f") or "out of reach"


def _record(record: dict[tuple[str, ...], float], truths: dict[str, Any], first: str, caption: str) -> Table:
    lines = []
    for name, truth in truths.items():
        known = figure(truth.estimate, ".1%" if truth.option else ".2f")
        for position, source in enumerate(SOURCES):
            found = [record.get((truth.group, truth.option, source, each), float("nan")) for each in METRICS]
            cells = [figure(each * 100, ".1f") if truth.option else figure(each, ".3f") for each in found[:3]]
            lines.append(["" if position else f"{name} ({known})", NAMES[source], *cells, figure(found[3], ".1%")])
    return Table([f"{first} (file's value)", "Method", *METRICS.values()], lines, caption, 2)


def _margin(term: str) -> str:
    return f"±{term}" if term.endswith("sd") else f"±{float(term) * 100:g} points"


def _draw(curve: dict[str, list[Any]], share: bool, canvas: Any) -> None:
    axes, sizes = canvas.subplots(), [int(row.term) for row in curve["human"]]
    for source, colour, marker in ("human", INK, "o"), ("corrected", COLOURS[0], "D"):
        margins = [row.estimate * (100 if share else 1) for row in curve[source]]
        axes.plot(sizes, margins, color=colour, marker=marker, markersize=4, label=PLANS[source])
    axes.set(xscale="log", xlabel="Human interviews", ylabel="Margin of error" + " (points)" * share, ylim=(0, None))
    ticks = [
        size for size in (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 50_000) if sizes[0] <= size <= sizes[-1]
    ]
    axes.set_xticks(ticks or sizes, [f"{size:,}" for size in ticks or sizes])
    axes.minorticks_off()
    axes.grid(color=RULE)
    axes.legend(frameon=False)
