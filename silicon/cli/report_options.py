"""The options of every command that writes a report."""

from argparse import ArgumentParser


def add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("--figures", choices=["svg", "pdf", "png"], help="the format of figures/ (default: svg)")
    parser.add_argument("--latex", action="store_true", help="also write the report's tables to tables/")
