"""The marginal-calibration audit: is the model at the wrong level, or has it no signal?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from silicon.report.blocks import Figure, Section, Table, cell
from silicon.report.plots import COLOURS, short
from silicon.report.result import Result
from silicon.report.sections.calibration_methods import figure, group_label, mode, per_item, statistic_label, style
from silicon.report.words import answer, listed, long_table, sentence, title

ORDER = 14
WEAK = 0.3  # a correlation below this explains under a tenth of the variance
PARTS = {"brier_reliability": "Reliability", "brier_resolution": "Resolution", "brier_uncertainty": "Uncertainty"}
VERDICTS = {
    "wrong level": "ranks people well at the wrong level, which calibration can repair",
    "no clear fault": "ranks people well, at a level that is not clearly wrong",
    "weak signal": "ranks people only weakly, so calibration can fix its level but adds little to the humans' own",
    "reversed": "ranks people backwards; check that its codes mean what the survey's do",
    "no signal": "shows no signal, so calibration can only hand back the humans' own average",
    "unclear": "cannot be judged from so few human answers",
}
LEAD = (
    "Signal is the correlation between the synthetic answers and the same people's own: 0 is none and below 0.3 is "
    "weak, though one drawn answer shows less of it than the model has. A wrong level can be repaired, and a lack of "
    "signal cannot. The Brier score is reliability (the part that calibration can remove) less resolution (what the "
    "model knows) plus uncertainty (how much the humans differ). A slope of 1 with an intercept of 0 is perfect; a "
    "slope below 1 means that the model is too sure."
)


def build(result: Result) -> Section | None:
    signals = result.select(metric="signal")
    if not mode(result) or not signals["n"].any():
        return None
    gaps = dict(iter(result.select(metric="over_prediction").groupby(["item", "group"])))
    verdicts = {(row.item, row.group): _verdict(row, gaps.get((row.item, row.group))) for row in signals.itertuples()}
    findings = []
    for verdict, words in VERDICTS.items():
        if items := [title(result, item) for (item, group), each in verdicts.items() if each == verdict and not group]:
            findings.append(f"On {listed(items)}, the model {words}.")
    parts = result.select(metric=list(PARTS)).set_index(["item", "group", "metric"])["estimate"].to_dict()

    def line(name: str, row: Any) -> list[Any]:
        key = (row.item, row.group)
        if key not in gaps:
            return [name, row.note, "", f"{row.n:,}", *[""] * 4]
        worst = next(gaps[key].nlargest(1, "estimate").itertuples())
        most = _excess(result, worst)
        split = [figure(parts.get((*key, metric), np.nan), ".3f") for metric in PARTS]
        return [name, verdicts[key], most, f"{row.n:,}", "" if pd.isna(row.estimate) else cell(row), *split]

    header = ["Diagnosis", "Most over-predicted", "n", "Signal", *PARTS.values()]
    overall = signals[signals["group"] == ""]
    blocks: list[Any] = [
        LEAD,
        Table(["Item", *header], [line(title(result, r.item), r) for r in overall.itertuples()], text_columns=3),
    ]
    for item in (item for item in overall["item"] if (item, "") in gaps):
        groups = signals[(signals["item"] == item) & (signals["group"] != "")]
        lines = [line(group_label(result, row.group), row) for row in groups.itertuples()]
        by_group = long_table("By group", Table(["Group", *header], lines, text_columns=3))
        blocks.append(per_item(result, item, [*_curves(result, item), _levels(result, item), *by_group]))
    return Section("Diagnosis", blocks, findings)


def _excess(result: Result, row: Any) -> str:
    if not row.option:
        return f"the mean, by {figure(row.estimate, '+.2f')}"
    return f"{answer(result, row.item, row.option)}, by {row.estimate * 100:.1f} points"


def _verdict(signal: Any, gaps: pd.DataFrame | None) -> str:
    if gaps is None:
        return ""
    if signal.conf_high < 0:
        return "reversed"
    if not signal.conf_low > 0:
        return "unclear" if signal.conf_high > WEAK else "no signal"
    if signal.estimate < WEAK:
        return "weak signal"
    return "wrong level" if ((gaps["conf_low"] > 0) | (gaps["conf_high"] < 0)).any() else "no clear fault"


def _levels(result: Result, item: str) -> Table:
    metrics = {"predicted": "Predicted", "observed": "Observed", "over_prediction": "Over-predicted by"}
    line = {"calibration_intercept": "Intercept", "calibration_slope": "Slope"}
    rows = result.select(metric=[*metrics, *line], item=item, group="", term="")
    if rows[rows["metric"].isin(line)]["estimate"].isna().all():
        line = {}
    lines: list[list[Any]] = []
    for _, same in rows.groupby("option", sort=False):
        each = {row.metric: row for row in same.itertuples()}
        cells = [cell(each[metric], style(each[metric])) for metric in metrics]
        lines.append([statistic_label(result, each["observed"]), *cells, *(cell(each[metric]) for metric in line)])
    return Table(["Answer", *metrics.values(), *line.values()], lines)


def _curves(result: Result, item: str) -> list[Figure]:
    rows = result.select(metric=["bin_predicted", "bin_observed"], item=item, group="")
    curves = dict(iter(rows.groupby("option", sort=False)))
    shown = list(curves)[:1] if len(curves) == 2 else list(curves)[:12]
    panels = {
        sentence(answer(result, item, option)) if option else title(result, item): curves[option] for option in shown
    }
    columns = min(len(panels), 4)
    size = (max(1.9 * columns, 3.6), 3.2 if columns == 1 else 0.4 + 2 * -(-len(panels) // columns))
    caption = "Reliability: people grouped by their prediction. Points below the diagonal are over-predicted."
    return (
        [Figure(f"calibration-{item}", caption, partial(_draw, panels, columns, bool(shown[0])), size)] if shown else []
    )


def _draw(panels: dict[str, pd.DataFrame], columns: int, shares: bool, canvas: Any) -> None:
    scale, unit = (100, " (%)") if shares else (1, "")
    for index, (name, rows) in enumerate(panels.items()):
        axes = canvas.add_subplot(-(-len(panels) // columns), columns, index + 1)
        x, observed = (
            rows[rows["metric"] == "bin_predicted"]["estimate"] * scale,
            rows[rows["metric"] == "bin_observed"],
        )
        axes.vlines(x, observed["conf_low"] * scale, observed["conf_high"] * scale, color=COLOURS[0], linewidth=1)
        axes.plot(x, observed["estimate"] * scale, "o-", color=COLOURS[0], markersize=4, linewidth=1)
        axes.axline((x.iloc[0], x.iloc[0]), slope=1, color="#888888", linewidth=0.8, linestyle="--")
        axes.set_title(short(name, 25), loc="left", fontsize=9.5)
        if shares:
            axes.set(xlim=(-5, 105), ylim=(-5, 105), xticks=[0, 50, 100], yticks=[0, 50, 100])
    canvas.supxlabel(f"Predicted{unit}", fontsize=9.5)
    canvas.supylabel(f"Observed{unit}", fontsize=9.5)
