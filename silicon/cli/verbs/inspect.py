"""Show what silicon makes of a survey file: its design, its variables and their missing answers."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

import silicon
from silicon.cli.survey_options import add_survey_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey file")
    # With nargs="*", argparse would refuse variables that come after an option.
    parser.add_argument("variables", metavar="VARIABLE", nargs="+", help="show their frequencies").required = False
    parser.add_argument("--search", metavar="TEXT", help="list the variables whose name or label holds these words")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print everything as JSON")
    parser.add_argument("--draft", metavar="FILE.toml", help="write an instrument for this file, to edit")
    add_survey_options(parser)


def run(data: str, variables: Sequence[str] = (), as_json: bool = False, **options: Any) -> None:
    inspection = silicon.inspect(data, *variables, **options)
    print(json.dumps(inspection.to_dict(), indent=1) if as_json else inspection)
    if "draft" in options and not as_json:
        print(f"\nWrote {options['draft']}. Edit it, then name it with --instrument.")
