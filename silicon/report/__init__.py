"""A `Result`, and its views: the terminal summary, figures and the HTML report."""

from silicon.report.result import Result, Variable

__all__ = ["Result", "Variable"]
