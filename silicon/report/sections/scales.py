"""Questionnaire scales: their scores, reliability and loadings."""

from silicon.report.blocks import Section, Table, cell, shown
from silicon.report.result import Result
from silicon.report.words import defined, listed, title

ORDER = 70
LEAD = (
    "Reversed parts are turned round before scoring. Cronbach's alpha and the loadings on one factor (least squares) "
    "use, for each pair of parts, everybody who answered both. Each person's scores are in scores.csv."
)


def build(result: Result) -> Section | None:
    if not (means := result.rows("scale_mean")):
        return None
    scales, parts = [], []
    for mean in means:
        name, turned = title(result, mean.item), [each.casefold() for each in result.about["reversed"][mean.item]]
        scales.append(
            [name, *(cell(result.row(m, mean.item)) for m in ("scale_mean", "scale_sd", "alpha")), f"{mean.n:,}"]
        )
        for row in result.rows("loading", mean.item):
            without = cell(result.row("alpha_without", mean.item, item2=row.item2))
            part = row.item2 + " (reversed)" * (row.item2.casefold() in turned)
            parts.append([name, part, cell(row, tone="off" if row.estimate < 0 else ""), without])
    findings = []
    if alphas := sorted(defined(result.rows("alpha")), key=lambda row: row.estimate):
        ends = dict.fromkeys(f"{shown(row.estimate)} ({title(result, row.item)})" for row in (alphas[0], alphas[-1]))
        findings.append(f"The questionnaire's reliability (alpha) is {' to '.join(ends)}.")
    if against := [row.item2 for row in result.rows("loading") if row.estimate < 0]:
        findings.append(f"These parts run against their scale, so check which are `reversed`: {listed(against)}.")
    tables = [
        Table(["Scale", "Mean", "SD", "Alpha", "n"], scales, name="scales"),
        Table(["Scale", "Part", "Loading", "Alpha without it"], parts, text_columns=2, name="loadings"),
    ]
    return Section("Scales", [LEAD, *(table for table in tables if table.rows)], findings)
