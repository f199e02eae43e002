"""What a model's reply says. When in doubt it says nothing: a guess would be a plausible wrong number."""

import re

from silicon.survey import Item
from silicon.survey.answers import code
from silicon.survey.items import accepts


def parse(text: str, item: Item, spellings: dict[str, tuple[str, ...]]) -> str | None:
    """The option's code, the number or the text that a reply gives, if it plainly gives one."""
    if item.kind == "text":
        return text.strip() or None
    line = text.strip().partition("\n")[0].strip(" *\"'")
    if item.kind == "numeric":
        found = re.fullmatch(r"(-?\d+(?:\.\d+)?)\.?", line)
        return code(found[1]) if found and accepts(item, found[1]) else None
    first = re.split(r"[.)](?:\s|$)", line)[0].lstrip("(").casefold()
    chosen = {
        option
        for option, ways in spellings.items()
        for way in (*ways, item.options[option])
        if way.strip().casefold() in (first, line.casefold())
    }
    return chosen.pop() if len(chosen) == 1 else None
