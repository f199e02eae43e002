"""Example prompts for a report, where a model has read what people wrote."""

import re
from pathlib import Path
from typing import Any

from silicon.survey.synthetic_runs import read_examples

_QUOTED = re.compile(r"^> .*(?:\n> .*)*", re.MULTILINE)


def examples_without_texts(run: Path) -> list[dict[str, Any]]:
    """A report gets passed around, and a person's own words can name them."""
    return [each | {"prompt": _QUOTED.sub("> (the text)", each["prompt"])} for each in read_examples(run)]
