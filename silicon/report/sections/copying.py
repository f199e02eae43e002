"""Wrong answers that repeat a label from the prompt."""

from silicon.report import words
from silicon.report.blocks import Section, Table, cell, interval
from silicon.report.result import Result
from silicon.report.words import defined

ORDER = 24


def build(result: Result) -> Section | None:
    if not (found := result.rows("copied")):
        return None
    rows = []
    for row in found:
        chance, excess, net = (
            result.row(f"copied_{m}", source=row.source) for m in ("chance", "excess", "excess_diff")
        )
        cells = [cell(row, ".0%"), cell(chance, ".0%"), cell(excess, "points"), cell(net, "points")]
        rows.append(
            [row.source, net.versus if net else "", *cells, row.note.removesuffix(" answers") if row.n else "0"]
        )
    lead = (
        "Of the wrong answers, the share whose words are those of an answer among the opinions in the prompt. Chance "
        "picks any wrong option alike. A model that merely likes common words beats chance without copying, so the "
        "last contrast takes off the excess of a control that saw no opinions. Within a battery of like questions, "
        "repeating an answer can be a fair guess."
    )
    header = ["Condition", "Control", "Repeat a label", "By chance", "Excess (points)", "Less the control's"]
    blocks = [lead, *words.long_table("Table", Table([*header, "Wrong answers"], rows, text_columns=2, name="copying"))]
    gaps = defined(result.rows("copied_excess_diff") or result.rows("copied_excess"))
    if not (clear := [row for row in gaps if row.conf_low > 0]):
        return Section("Copying", blocks)
    worst = max(clear, key=lambda row: row.estimate)
    finding = (
        f"Wrong answers copy a label from the prompt in {len(clear)} of {words.count(len(gaps), 'condition')} with "
        f"opinions, most in “{worst.source}”: {interval(worst, 'points')} points more often than expected."
    )
    return Section("Copying", blocks, [finding])
