"""Judge synthetic answers against the humans' and write a report."""

from argparse import ArgumentParser
from typing import Any

import silicon
from silicon.cli.survey_options import add_survey_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("human", metavar="HUMAN", help="the survey file")
    parser.add_argument("synthetic", metavar="SYNTHETIC", nargs="+", help="run folders or tables of answers")
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the results")
    parser.add_argument("--items", metavar="A,B", help="the items to compare (default: all that were answered)")
    parser.add_argument("--by", metavar="X,Y", help="also compare within the groups of these variables")
    parser.add_argument("--given", metavar="X,Y", help="what the model was told (a run folder records it)")
    parser.add_argument("--complete-cases", action="store_true", help="use only people with every answer")
    parser.add_argument("--no-report", dest="report", action="store_false", help="write estimates.csv only")
    add_survey_options(parser)


def run(human: str, synthetic: list[str], **options: Any) -> None:
    print(silicon.compare(human, *synthetic, **options))
