"""The share that gives each answer, human beside synthetic."""

from typing import Any

from silicon.report.blocks import Figure, Section, Table, interval
from silicon.report.plots import intervals
from silicon.report.result import Result

ORDER = 20


def build(result: Result) -> Section | None:
    gaps = result.select(metric=["share_diff", "mean_diff"], group="")
    if gaps.empty:
        return None
    lead = "Each source's answers on the same respondents, with 95% intervals."
    shares = gaps[gaps["metric"] == "share_diff"].dropna(subset="estimate")
    worst = shares.sort_values("estimate", key=abs, ascending=False).drop_duplicates("item").head(4)
    findings = [_finding(result, gap) for gap in worst.itertuples()]
    return Section("Levels", [lead, *(_item(result, item) for item in gaps["item"].unique())], findings)


def _finding(result: Result, gap: Any) -> str:
    shares = result.select(metric="share", item=gap.item, option=gap.option, group="", source=gap.source)
    share = shares["estimate"].iloc[0]
    option = result.label(gap.item, gap.option)
    return (
        f"{result.label(gap.item)}: {share:.0%} of the {gap.source} answers are “{option}”, "
        f"against {share - gap.estimate:.0%} of the humans', a gap of {abs(gap.estimate) * 100:.0f} points."
    )


def _item(result: Result, item: str) -> Section:
    rows = result.select(metric=["share", "mean"], item=item, group="")
    series = dict(iter(rows.groupby("source", sort=False)))
    percent = rows["metric"].iloc[0] == "share"
    labels = [result.label(item, option) if percent else "Mean" for option in series["human"]["option"]]

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        intervals(axes, labels, series, percent)
        axes.set(xlabel="Share of respondents (%)" if percent else "Mean", xlim=(0 if percent else None, None))

    columns = series | {"all humans who answered": result.select(metric=["share_all", "mean_all"], item=item, group="")}
    cells = [[interval(row, ".1%" if percent else ".1f") for row in each.itertuples()] for each in columns.values()]
    header = ["Answer", *(f"{name} (n = {each['n'].iloc[0]:,})" for name, each in columns.items())]
    figure = Figure(f"levels-{item}", result.variables[item].question, draw, (7.5, 1.1 + 0.34 * len(labels)))
    return Section(result.label(item), [figure, Table(header, list(zip(labels, *cells, strict=True)))])
