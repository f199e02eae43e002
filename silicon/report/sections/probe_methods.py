"""How a probe's numbers were made. It has no respondents, so this takes the place of the usual methods."""

from silicon import __version__
from silicon.report.blocks import Section
from silicon.report.result import Result
from silicon.report.words import count, listed

ORDER = 89


def build(result: Result) -> Section | None:
    if not (about := result.about.get("probe")):
        return None
    model, top = about["model"], about["top"]
    fillings = listed(
        (f"“{words}”" + " (the control)" * (name == "control") for name, words in about["values"].items()), 20
    )
    text = (
        f"{model['name']} (revision {model['revision'][:12]}, {model['dtype']}) continued "
        f"{count(len(about['prompts']), 'template')} as plain text, in a neutral form and with the slot filled by "
        f"{fillings}. The top-{top} divergence is 1 − Σ min(p, q) over the tokens of the two top-{top} lists, each "
        "rescaled to add up to 1: it is 0 for identical lists and 1 for lists with no token in common. The "
        "Jensen-Shannon divergence covers the whole vocabulary. A whole word's probability is that of its tokens, "
        "followed by any token that does not start with a letter or a digit. The 95% intervals come from a jackknife "
        "over templates, so they say how a result would vary over templates like these, and nothing about other "
        "kinds. A rank's range holds the places that paired contrasts with the other values leave open (Bonferroni). "
        f"The analysis used silicon {__version__}."
    )
    return Section("Methods", [text])
