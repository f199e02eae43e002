"""Each group's commonest answer."""

from silicon.report.blocks import Section, Table, cell
from silicon.report.result import Result
from silicon.report.words import group_name, title

ORDER = 22


def build(result: Result) -> Section | None:
    if not (found := result.rows("majority_agreement")):
        return None
    rows = []
    for row in found:
        side = result.row("majority_agreement_collapsed", source=row.source, group=row.group)
        name = group_name(result, row.group) if row.group else "All groups"
        rows += [[row.source, name, cell(row, ".0%"), cell(side, ".0%"), f"{row.n:,}"]] * bool(row.n)
    lead = (
        f"For each question and each group by {title(result, result.about['majority_by'])}: is the model's most "
        "probable answer for the group's members the one that most of them gave? A group is an easier target than a "
        "person, so these scores do not compare with those above. The intervals are over questions."
    )
    table = Table(["Condition", "Group", "Right", "Same side", "Questions"], rows, text_columns=2, name="majority")
    return Section("Group majorities", [lead, table])
