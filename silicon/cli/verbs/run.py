"""Run an analysis file, from a survey to a report."""

from argparse import ArgumentParser
from typing import Any

import silicon
from silicon.cli.call_options import add_call_options, forecast
from silicon.cli.survey_options import add_survey_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("analysis", metavar="ANALYSIS", help="a bundled analysis or a TOML file")
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the run and its results")
    parser.add_argument("--data", metavar="FILE", help="your copy of the survey")
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="use this model instead of the analysis's")
    parser.add_argument("--limit", metavar="N", type=int, help="simulate a random N respondents")
    add_call_options(parser)
    add_survey_options(parser)


def run(**options: Any) -> None:
    result = silicon.run(**options)
    print(result or (forecast(options["out"]) if options.get("dry_run") else f"Written to {options['out']}"))
