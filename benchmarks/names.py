"""How many names the name finder leaves in, and how many other words it takes out.

    python benchmarks/names.py [FINDER]

names.txt holds made-up, model-labelled lines, with each name in <brackets>. Do not tune the masking to them.
"""

import re
import sys
from pathlib import Path

from silicon.models.names import MARK, mask_names

NAME = re.compile("<(.*?)>")


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def main() -> None:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    masked = mask_names([NAME.sub(r"\1", line) for line in lines], *sys.argv[1:])
    left = [words(text.replace(MARK, " ")) for text in masked]
    plain = [words(NAME.sub(r"\1", line)) for line in lines]
    names = [(name, text) for line, text in zip(lines, masked, strict=True) for name in NAME.findall(line)]
    missed = [name for name, text in names if any(word in text for word in words(name) if len(word) > 1)]
    others = [words(NAME.sub(" ", line)) & own for line, own in zip(lines, plain, strict=True)]
    lost = [word for before, after in zip(others, left, strict=True) for word in before - after]
    print(f"{len(missed)} of {len(names)} names are left in, whole or in part: {', '.join(missed)}")
    print(f"{len(lost)} of {sum(map(len, others))} other words are masked: {', '.join(lost)}")


if __name__ == "__main__":
    main()
