"""A table of the report as LaTeX, for the booktabs package."""

import re

from silicon.report.blocks import Table

_SPELLINGS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line's \\ either of these would be read as its argument
    "*": "{*}",
    "−": "$-$",
    "×": r"$\times$",
    "≥": r"$\geq$",
}


def escape(text: object) -> str:
    return "".join(_SPELLINGS.get(character, character) for character in re.sub(r"[\s\x00-\x1f]+", " ", str(text)))


def tabular(table: Table) -> str:
    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in [table.header, *table.rows])
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = [rf"\caption{{{escape(table.caption)}}}"] if table.caption else []
    body = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join([r"\begin{table}", r"\centering", *caption, *body, r"\end{table}", ""])
