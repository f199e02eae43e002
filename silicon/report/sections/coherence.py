"""Whether a source's own answers hang together."""

from silicon.report.blocks import Section, Table, cell, interval, shown
from silicon.report.result import Result
from silicon.report.words import defined

ORDER = 2


def build(result: Result) -> Section | None:
    if len(means := defined(result.rows("cramers_v_mean"))) < 2:
        return None
    human, first, *others = means
    rows = []
    for row in means:
        gaps = (result.row("cramers_v_mean_diff", source=row.source, versus=each.source) for each in (human, first))
        rows.append([row.source, cell(row), *(cell(gap, "+.2f") for gap in gaps), f"{row.n:,}"])
    caption = (
        f"Mean Cramér's V between two answers of the same source, {human.note}. V is above zero by chance, the more "
        "so in a small sample, so read the differences. Every source uses the same respondents."
    )
    table = Table(
        ["Source", "Mean V", "Less the humans", f"Less “{first.source}”", "n"], rows, caption, name="coherence"
    )
    finding = (
        f"Two answers go together with a mean Cramér's V of {shown(human.estimate)} among the humans "
        f"and {shown(first.estimate)} in “{first.source}”."
    )
    for row in others[:1]:
        gap = result.row("cramers_v_mean_diff", source=row.source, versus=first.source)
        finding += f" In “{row.source}” it is {shown(row.estimate)}, a change of {interval(gap, '+.2f')}."
    return Section("Do the answers hang together?", [table], [finding], opening=True)
