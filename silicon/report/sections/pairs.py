"""Pairs of real people with the same demographics, or with the same opinions."""

from typing import Any

from silicon.report.blocks import Section, Table, cell, shown
from silicon.report.result import Result
from silicon.report.words import defined, listed, title

ORDER = 26


def build(result: Result) -> Section | None:
    if not (about := result.about.get("pairs")):
        return None
    alike, differ = result.rows("pair_kappa"), result.rows("pair_differ")
    trait = title(result, differ[0].item)
    lead = (
        f"These figures are about the humans alone, on {about['questions']} questions. A pair counts if both answered "
        f"at least {about['least_questions']} of the same ones."
    )
    rows = [
        [row.term, cell(result.row("pair_agreement", term=row.term), ".0%"), cell(row), _pairs(row)] for row in alike
    ]
    caption = (
        f"People with the same {listed((title(result, name) for name in about['same']), 12)}. A pair's kappa is over "
        "their common questions. It is above zero even for strangers, since each question has its own labels and some "
        "answers are popular, so compare the two rows."
    )
    first = Table(["Pairs", "Same answer", "Kappa", "Number"], rows, caption, name="pairs-demographics")
    rows = [[row.term, cell(row, ".0%"), _pairs(row)] for row in differ]
    caption = f"Similar opinions: the same answer to at least {about['agree']:.0%} of their common questions."
    second = Table(["Pairs", f"Differ in {trait}", "Number"], rows, caption, name="pairs-opinions")
    findings = []
    if len(defined(alike)) == 2:
        findings += [
            f"Two people with the same demographics agree with a kappa of {shown(alike[0].estimate)}, "
            f"and any two with {shown(alike[1].estimate)}."
        ]
    if len(defined(differ)) == 2:
        findings += [
            f"Of pairs with similar opinions, {differ[0].estimate:.0%} differ in {trait}, "
            f"against {differ[1].estimate:.0%} of all pairs."
        ]
    return Section("Pairs of people", [lead, first, second], [" ".join(findings)] if findings else [])


def _pairs(row: Any) -> str:
    return row.note.partition(" pairs")[0] if row.n else "0"
