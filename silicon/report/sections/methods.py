"""How the numbers were made, and who was left out."""

from silicon import __version__
from silicon.report.blocks import Section, Table, interval
from silicon.report.result import Result

ORDER = 90


def build(result: Result) -> Section:
    data, design = result.about["data"], result.about["design"]
    sentences = [f"The human answers are from {data['survey'] or data['file']} ({data['respondents']:,} respondents)."]
    for name, source in result.about["sources"].items():
        if model := source.get("model"):
            told = ", ".join(source["given"]) or "nothing about the respondent"
            sentences.append(
                f"The {name} answers were made on {source['date'][:10]} by {model['name']} ({model['provider']}), "
                f"which was told {told}, with the method “{source['method']}”."
            )
            if source["mean_mass"] is not None:
                sentences.append(f"On average {source['mean_mass']:.0%} of its probability fell on the options.")
    sentences += [
        f"Estimates are weighted by {design['weight']}." if "weight" in design else "Estimates are unweighted.",
        f"The 95% intervals come from a {design['variance']}.",
        "An item's estimates use the respondents who have a valid human answer and a usable synthetic one.",
        f"Computed with silicon {__version__}.",
    ]
    unusable = result.select(metric="unusable", group="").itertuples()
    rows = [[result.label(row.item), row.source, f"{row.n:,}", interval(row, ".1%")] for row in unusable]
    table = Table(["Item", "Source", "Respondents", "Without a valid answer"], rows, "Who was left out", 2)
    return Section("Methods", [" ".join(sentences), table])
