"""Where the names and the data are in a grid of cells, as people lay it out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from silicon.errors import InputError
from silicon.survey.answers import number

HEAD = 30  # rows that are looked at
_QUALTRICS_CAPTIONS = {("StartDate", "Start Date"), ("ResponseId", "Response ID"), ("RecordedDate", "Recorded Date")}


@dataclass(frozen=True)
class Layout:
    positions: dict[str, list[int]]  # variable -> its columns, which are several if the name is repeated
    labels: dict[str, str]
    start: int  # the first row of data
    qualtrics: bool

    def position(self, name: str, file: str) -> int:
        first, *others = self.positions[name]
        if others:
            raise InputError(f"{file} has {len(others) + 1} columns called '{name}'; rename or remove the others.")
        return first


def find_layout(head: Sequence[Sequence[str]], file: str) -> Layout:
    """The header is the first row that is neither empty nor a title. Qualtrics adds two rows under it."""
    rows = {at: list(map(str.strip, row)) for at, row in enumerate(head) if any(map(str.strip, row))}
    if not rows:
        raise InputError(f"{file} is empty; check that it is the right file.")
    filled = {at: [column for column, cell in enumerate(row) if cell] for at, row in rows.items()}
    widest = max(filled.values(), key=len)
    order = list(rows)
    has_numbers = any(number(cell) is not None for cell in rows[order[-1]])

    def is_title(at: int, below: int) -> bool:
        if 2 * len(filled[at]) <= len(widest):
            return True
        names_below = len(filled[below]) == len(widest) and all(number(cell) is None for cell in rows[below])
        # A row of headings over groups of columns has gaps. Under it, the row of names alone has no number.
        has_gaps = len(filled[at]) + (not rows[at][0]) < len(widest)
        return names_below and (filled[at][-1] < widest[-1] or (has_gaps and has_numbers))

    top = next((at for at, below in pairwise(order) if not is_title(at, below)), order[-1])
    if top == order[-1] and len(order) > 1 and has_numbers:
        top = order[0]  # a lone row of data under a header with gaps
    names, below = rows[top], order[order.index(top) + 1 :]
    if len(names) > 1 and all(number(name) is not None for name in names if name):
        raise InputError(f"The first row of {file} holds numbers, not names; add a row that names the columns.")
    import_ids = [at for at in below[:2] if rows[at][filled[at][0]].startswith('{"ImportId"')]
    # Qualtrics's Excel export has the row of questions without the row of ImportIds.
    captioned = bool(below) and bool(set(zip(names, rows[below[0]], strict=False)) & _QUALTRICS_CAPTIONS)
    extra = import_ids[:1] or below[: int(captioned)]
    questions = rows[below[0]] if extra and below[0] not in import_ids else []
    positions: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if name:
            positions.setdefault(" ".join(name.split()), []).append(column)
    labels = {
        name: " ".join(questions[at].split()) if at < len(questions) else "" for name, (at, *_) in positions.items()
    }
    return Layout(positions, labels, max([top, *extra]) + 1, bool(extra))


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in the rows that are not empty, and how many have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
