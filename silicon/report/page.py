"""Putting the sections together, as one offline HTML file or as a few lines for the terminal."""

import base64
import io
import pkgutil
import re
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

from silicon.report import sections
from silicon.report.blocks import Figure, Section
from silicon.report.result import Result

STYLE: Any = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a label such as "$5 to $10" is not a formula
    "svg.hashsalt": "silicon",
}


def build_sections(result: Result) -> list[Section]:
    modules = [import_module(f"{sections.__name__}.{each.name}") for each in pkgutil.iter_modules(sections.__path__)]
    built = (module.build(result) for module in sorted(modules, key=lambda module: module.ORDER))
    return [section for section in built if section]


def summary(result: Result) -> str:
    findings = [finding for section in build_sections(result) for finding in section.findings]
    lines = [textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in findings + result.notes]
    saved = (
        [f"\n{'Report' if result.path.suffix == '.html' else 'Estimates'}: {result.path.resolve()}"]
        if result.path
        else []
    )
    return "\n".join([result.title, *lines, *saved])


def write_report(result: Result, folder: Path) -> Path:
    import jinja2

    (folder / "figures").mkdir(exist_ok=True)

    def embed(figure: Figure) -> str:
        svg = _draw(figure)
        (folder / "figures" / (re.sub(r"[^\w-]+", "_", figure.name) + ".svg")).write_bytes(svg)
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    templates = jinja2.Environment(loader=jinja2.PackageLoader("silicon.report"), autoescape=True, trim_blocks=True)
    page = templates.get_template("report.html").render(result=result, sections=build_sections(result), embed=embed)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _draw(figure: Figure) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    with matplotlib.rc_context(STYLE):
        canvas, svg = Canvas(figure.size, layout="constrained"), io.BytesIO()
        figure.draw(canvas)
        canvas.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
