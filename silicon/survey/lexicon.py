"""Word categories: a LIWC .dic file, or a line per category as Empath has them."""

import csv
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from charset_normalizer import from_path

from silicon.errors import InputError, existing

Lexicon = Mapping[str, Sequence[str]]  # category -> its words and phrases; * at the end stands for any ending
MOST_BYTES = 50_000_000


def empath() -> Path:
    """The lexicon that comes with the empath package (Fast, Chen and Bernstein 2016)."""
    if not ((spec := find_spec("empath")) and spec.origin):
        raise InputError('The lexicon "empath" is not installed; run pip install empath.')
    return Path(spec.origin).parent / "data" / "categories.tsv"


def read_lexicon(path: Path) -> Lexicon:
    path = existing(path)
    if path.suffix.lower() not in (".dic", ".tsv") or path.is_dir() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is not a lexicon; name a LIWC .dic file or a .tsv file, of at most 50 MB.")
    text = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best() or "")
    lines = {number: line.strip() for number, line in enumerate(text.splitlines(), 1) if line.strip()}
    if path.suffix.lower() == ".dic":
        lexicon = _liwc(lines, path)
    else:
        rows = ([cell.strip() for cell in row if cell.strip()] for row in csv.reader(lines.values(), delimiter="\t"))
        lexicon = {row[0]: row[1:] for row in rows if row[1:]}
    if not any(lexicon.values()):
        raise InputError(f"{path} has no words; each line of a .tsv is a category and then its words, between tabs.")
    return lexicon


def _liwc(lines: dict[int, str], path: Path) -> dict[str, list[str]]:
    """Between two lines of %, numbers and categories; then words with their numbers."""
    marks = [number for number, line in lines.items() if line == "%"]
    if len(marks) < 2:
        raise InputError(f"{path} is not a LIWC dictionary: its categories must stand between two lines of %.")
    listed = (re.match(r"(\d+)\s+([^\s(]+)", line) for number, line in lines.items() if marks[0] < number < marks[1])
    names = {int(found[1]): found[2] for found in listed if found}
    lexicon: dict[str, list[str]] = {name: [] for name in names.values()}
    for number, line in lines.items():
        entry, *cells = re.split(r"\s*\t\s*" if "\t" in line else r" +(?=\d+\b)", line)
        # Some entries depend on their neighbours, as "<of>131/125" and "(to) like" do. They are left out.
        codes = [int(code) for cell in cells if re.fullmatch(r"[\d ]+", cell) for code in cell.split()]
        if number <= marks[1] or re.search(r"\(\w", entry):
            continue
        if not cells or set(codes) - set(names):
            raise InputError(f"In {path}, line {number}, '{entry}' needs numbers of the categories listed at the top.")
        for code in codes:
            lexicon[names[code]].append(entry)
    return lexicon
