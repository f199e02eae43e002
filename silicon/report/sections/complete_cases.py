"""The main results on all cases and on the complete ones."""

from silicon.report import words
from silicon.report.blocks import Section, cell, interval
from silicon.report.result import Result
from silicon.report.words import compared, defined, source_table, title, validated

ORDER = 2
CASES = {"All cases": "", "Complete cases": "_complete"}


def build(result: Result) -> Section | None:
    if "complete_too" not in result.about:
        return None
    rows, findings = [], []
    for item in validated(result):
        metric, style = (
            ("mean_diff", "+.1f") if result.variables[item].kind == "numeric" else ("total_variation", ".2f")
        )
        for source in compared(result):
            lost = [cell(result.row("unusable", item, source=each), ".0%") for each in (source, "human")]
            gaps = [cell(result.row(metric + end, item, source=source), style) for end in CASES.values()]
            rows.append([title(result, item) + " (gap in means)" * (metric == "mean_diff"), source, *lost, *gaps])
    header = [
        "Item",
        "Source",
        "Unusable",
        "Humans without an answer",
        *(f"Distance: {each.lower()}" for each in CASES),
    ]
    caption = "The distance between the synthetic and the human shares is the total variation, from 0 to 1."
    blocks = words.long_table(
        "Levels and unusable answers", source_table(result, "cases-levels", header, rows, caption)
    )
    rows = []
    for source in compared(result):
        for cases, end in CASES.items():
            if found := defined(result.row(m + end, source=source) for m in ("cramers_v_gap", "cramers_v_gap_abs")):
                rows.append([cases, source, cell(found[0], "+.3f"), cell(found[1], ".3f"), f"{found[0].n:,}"])
                findings.append(f"{interval(found[0], '+.3f')} on {cases.lower()} (n = {found[0].n:,})")
    header = ["Cases", "Source", "Mean gap in V", "Mean size of the gap", "n"]
    caption = (
        "Cramér's V between one human answer and another synthetic one, less that between the two human answers. A "
        "complete case has a valid human answer and a usable synthetic one to every item. In a small sample, chance "
        "raises the V of single answers but hardly that of probabilities, which widens the gap."
    )
    blocks[:0] = words.long_table("Associations", source_table(result, "cases-associations", header, rows, caption))
    opening = [f"The mean gap in Cramér's V, model less humans, is {words.listed(findings)}."]
    return Section(
        "All cases and complete cases", blocks, opening * bool(findings and len(compared(result)) == 1), opening=True
    )
