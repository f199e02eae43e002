"""Whether each person gets their own answer."""

from silicon.report.blocks import Section, Table, interval
from silicon.report.result import Result

ORDER = 30
METRICS = {
    "agreement": "Agreement",
    "kappa": "Kappa",
    "tetrachoric": "Tetrachoric r",
    "icc": "ICC(A,1)",
    "auc": "AUC",
    "brier": "Brier",
}


def build(result: Result) -> Section | None:
    rows = result.select(metric=list(METRICS), group="", term=["", "ICC(A,1)"])
    if rows.empty:
        return None
    table = []
    for (item, source), scores in rows.groupby(["item", "source"], sort=False):
        cells = {row.metric: interval(row) for row in scores.itertuples()}
        table.append([result.label(item), source, *(cells.get(metric, "") for metric in METRICS)])
    best = rows[rows["metric"] == "auc"].dropna(subset="estimate").nlargest(1, "estimate")
    findings = [
        f"The {row.source} answers rank people best on {result.label(row.item)}, with an AUC of {interval(row)}, where "
        "0.5 is chance and 1 is perfect. A good ranking does not make the levels right."
        for row in best.itertuples()
    ]
    lead = (
        "Agreement, kappa, tetrachoric r and the ICC set the most probable answer against the person's own. AUC asks "
        "only whether people are ranked in the right order. Brier is the squared error of the probabilities: lower "
        "is better, from 0 to 1 with two options and from 0 to 2 with more."
    )
    return Section("Individuals", [lead, Table(["Item", "Source", *METRICS.values()], table, text_columns=2)], findings)
