"""Have a model answer questions as the respondents of a survey."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import silicon
from silicon.cli.survey_options import add_survey_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey file")
    parser.add_argument("--ask", metavar="A,B", required=True, help="the items to ask")
    parser.add_argument("--given", metavar="X,Y", help="what the model is told about each respondent")
    parser.add_argument("--backstory", metavar="NAME|FILE", help="how it is told")
    parser.add_argument("--model", metavar="PROVIDER:NAME", required=True, help="e.g. local:HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--out", metavar="RUN", required=True, help="the run folder; the same command resumes it")
    parser.add_argument("--base-url", metavar="URL", help="the address of a model server")
    parser.add_argument("--method", help="probabilities (default) or sample")
    parser.add_argument("--draws", metavar="K", type=int, help="answers to draw per respondent (default: 1)")
    parser.add_argument("--temperature", metavar="T", type=float, help="for drawn answers (default: 1)")
    parser.add_argument("--limit", metavar="N", type=int, help="simulate a random N respondents")
    parser.add_argument("--seed", metavar="S", type=int, help="for --limit and for draws (default: 0)")
    parser.add_argument("--concurrency", metavar="N", type=int, help="calls to a service at one time")
    parser.add_argument("--dry-run", action="store_true", help="write the prompts and call no model")
    add_survey_options(parser)


def run(**options: Any) -> None:
    table = silicon.simulate(**options)
    if options.get("dry_run"):
        print(f"Wrote {len(table):,} prompts to {Path(options['out']) / 'prompts.jsonl'}")
        return
    manifest = table.attrs["manifest"]
    for condition in manifest["conditions"].values():
        counts = ", ".join(f"{count:,} {status}" for status, count in condition["statuses"].items())
        print(f"Answers of {manifest['respondents']:,} respondents: {counts}.")
        if condition["mean_mass"] is not None:
            print(f"On average {condition['mean_mass']:.0%} of the model's probability fell on the options.")
    print(f"Run folder: {options['out']}")
