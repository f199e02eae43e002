"""A regression's corrected coefficients."""

from functools import partial

from silicon.report.blocks import Figure, Section, Table
from silicon.report.result import Result
from silicon.report.sections.calibration_methods import figure, group_label, mode
from silicon.report.sections.corrected import HEADER, draw_sources, side_by_side

ORDER = 12


def build(result: Result) -> Section | None:
    rows = result.select(metric="coefficient")
    if mode(result) != "sample" or rows.empty:
        return None
    first, worth = rows.iloc[0], result.select(metric="extra_interviews").set_index("term")["estimate"]
    outcome = result.label(first["item"])
    if first["option"]:
        lead = f"A weighted logit of answering “{result.label(first['item'], first['option'])}” to {outcome}"
    else:
        lead = f"A weighted linear regression of {outcome}"
    terms = {term: {row.source: row for row in same.itertuples()} for term, same in rows.groupby("term", sort=False)}
    labels = {term: " × ".join(_label(result, part) for part in term.split(":")) for term in terms}
    lines = [
        [labels[term], *side_by_side(each, ".3f"), figure(worth.get(term), "z,.0f")] for term, each in terms.items()
    ]
    slopes = list(terms)[1:]
    draw = partial(draw_sources, [labels[term] for term in slopes], rows[rows["term"].isin(slopes)], "Coefficient")
    plot = Figure("corrected-regression", "Coefficients with 95% intervals.", draw, (7.5, 1.2 + 0.45 * len(slopes)))
    lead += f" on {first['item2']}, from {terms[first['term']]['human'].n:,} human answers."
    return Section(
        "Corrected regression", [lead, *[plot] * bool(slopes), Table(["Term", *HEADER, "Extra interviews"], lines)]
    )


def _label(result: Result, part: str) -> str:
    return group_label(result, part) if "=" in part else result.label(part)
