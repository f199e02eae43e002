"""Whether the subsample looks like a random draw, as the corrected estimates assume."""

from silicon.report.blocks import Section, Table
from silicon.report.result import Result
from silicon.report.words import long_table, title

ORDER = 10
LEAD = (
    "The corrected estimates assume that the subsample was drawn at random. The table sets it against everybody on "
    "what is known for everybody, in standard deviations. The test takes the largest gap over all rows. It cannot "
    "see a difference in anything else, such as willingness to answer. A subsample drawn from voters only is not a "
    "random draw from a file that holds non-voters too."
)


def build(result: Result) -> Section | None:
    test = result.select(metric="balance_p")
    if test.empty:
        return None
    gaps, chance = (result.select(metric="imbalance", source=source) for source in ("subsample", "noise"))
    names = {"weight": "The survey weight", "background": "{}", "synthetic answer": "The synthetic answer to {}"}
    lines = [
        [names[row.term].format(title(result, row.item)), f"{row.estimate:.2f}", f"{limit:.2f}"]
        for row, limit in zip(gaps.itertuples(), chance["estimate"], strict=True)
    ]
    about, p_value = result.about["calibration"], test["estimate"].iloc[0]
    finding = f"The subsample ({about['n']:,} of {about['of']:,}) " + (
        f"looks like a random draw (p = {p_value:.2f}), as the corrected estimates assume."
        if about["balanced"]
        else f"does not look like a random draw (p = {p_value:.3f}). The corrected estimates assume that it is one, "
        "so they may be biased. If it was drawn from voters only, say, keep only the voters in the file."
    )
    table = Table(["Known for everybody", "Largest gap", "Chance stays below this 95% of the time"], lines)
    return Section("Balance", [finding, LEAD, *long_table("Every gap", table)], [finding])
