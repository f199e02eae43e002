"""Make a replication archive of a run and its results, without the prompts."""

from argparse import ArgumentParser
from typing import Any

import silicon


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, or the folder that `silicon run` wrote")
    parser.add_argument("results", metavar="RESULTS", nargs="?", help="the folder that `silicon compare` wrote")
    parser.add_argument("--out", metavar="FILE.zip|DIR", required=True, help="the archive to make")


def run(**options: Any) -> None:
    print(f"Archive: {silicon.archive(**options)}")
