"""Run a small real study: a local model answers as voters of 1996. Needs no key and no data."""

from argparse import ArgumentParser
from typing import Any

import silicon


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the folder for the run and its report (default: demo)")


def run(**options: Any) -> None:
    print(silicon.demo(**options))
