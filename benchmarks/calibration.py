"""Coverage, width and held-out error of `silicon calibrate`, and its speed beside ppi-python.

python benchmarks/calibration.py [--reference ../shared/reference] [--repeats 2000] [audit population ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import silicon

DESIGN = {"weight": "weight", "strata": "stratum", "psu": "psu"}
N = 300


def voters(reference):
    """The two-party voters of 2016, with three models' probabilities of a vote for Clinton."""
    human, long = (pd.read_csv(reference / "vote2016" / name) for name in ("human.csv", "synthetic.csv"))
    human["GPT-3"] = human["id"].map(long[long["option"] == 1].set_index("id")["probability"])
    human = human[human["vote"].notna() & (human["weight"] > 0)].reset_index(drop=True)
    human["useless"] = np.random.default_rng(1).permutation(human["GPT-3"])
    human["sure and unrelated"] = np.where(np.random.default_rng(2).random(len(human)) < 0.9, 0.999, 0.001)
    human["sure and reversed"] = np.where(human["GPT-3"] > 0.5, 0.001, 0.999)
    return human


MODELS = ["GPT-3", "useless", "sure and unrelated", "sure and reversed"]


def answers(human, models):
    """Each model's probabilities as an item of its own name."""
    return pd.concat(
        pd.DataFrame({"id": human["id"], "item": model, "option": option, "probability": p})
        for model in models
        for option, p in ((1, human[model]), (2, 1 - human[model]))
    )


def audit(reference, repeats):
    """The file's own value, with the subsampling as the only error."""
    human = voters(reference)
    asked = human.assign(**dict.fromkeys(MODELS, human["vote"]))
    result = silicon.calibrate(asked, answers(human, MODELS), audit=N, repeats=repeats, **DESIGN)
    rows = result.select(metric=["coverage", "mean_std_error", "rmse"], option="1", source=["corrected", "human"])
    table = rows.pivot(index="item", columns=["metric", "source"], values="estimate")
    table["ratio"] = table["mean_std_error", "corrected"] / table["mean_std_error", "human"]
    print(table.round(4).to_string())


def population(reference, repeats):
    """The population's value, with both phases redrawn.

    The file's PSUs are the population. A survey takes two from each stratum with replacement, so its true design
    variance is half of the file's own estimate; each draw is therefore from a pool of neighbouring strata.
    """
    human, random = voters(reference), np.random.default_rng(0)
    human["party"] = human["party"].fillna(4)
    human["side"] = np.where(human["party"] <= 4, "left", "right")
    psus = list(human.groupby(["stratum", "psu"]).indices.values())
    pools = np.array_split(np.arange(len(psus)), 26)
    clinton = (human["vote"] == 1).astype(float)
    share = {side: np.average(clinton[rows.index], weights=rows["weight"]) for side, rows in human.groupby("side")}
    logit = {side: np.log(p / (1 - p)) for side, p in share.items()}
    truth = {
        ("share", "", ""): np.average(clinton, weights=human["weight"]),
        ("share", "side=left", ""): share["left"],
        ("share_contrast", "side=right", "side=left"): share["right"] - share["left"],
        ("coefficient", "", "side=right"): logit["right"] - logit["left"],
    }
    found = []
    for _ in range(repeats):
        drawn = [(stratum, psus[each]) for stratum, pool in enumerate(pools) for each in random.choice(pool, len(pool))]
        sizes = [len(rows) for _, rows in drawn]
        survey = human.iloc[np.concatenate([rows for _, rows in drawn])].assign(
            id=np.arange(sum(sizes)),
            stratum=np.repeat([stratum for stratum, _ in drawn], sizes),
            psu=np.repeat(np.arange(len(drawn)), sizes),
            asked=random.permutation(sum(sizes)) < N,
        )
        asked = survey.assign(**dict.fromkeys(MODELS, survey["vote"].where(survey["asked"])))
        found.append(_estimates(asked, survey))
    rows = pd.concat(found)
    rows["truth"] = [truth.get(key) for key in zip(rows["metric"], rows["group"], rows["term"], strict=True)]
    rows = rows.dropna(subset=["truth", "estimate"])
    rows["coverage"] = (rows["conf_low"] <= rows["truth"]) & (rows["truth"] <= rows["conf_high"])
    rows["width"], rows["rmse"] = rows["conf_high"] - rows["conf_low"], (rows["estimate"] - rows["truth"]) ** 2
    table = rows.groupby(["metric", "group", "item", "source"])[["coverage", "std_error", "rmse", "width"]].mean()
    table = table.assign(rmse=np.sqrt(table["rmse"])).unstack()
    for column in "std_error", "width":
        table[f"{column} ratio"] = table[column, "corrected"] / table[column, "human"]
    print(table.drop(columns="width", level=0).round(4).to_string())


def _estimates(asked, survey):
    synthetic = answers(survey, MODELS)
    result = silicon.calibrate(asked, synthetic, sample="asked", by="side", **DESIGN)
    return result.select(source=["corrected", "human"], option="1")


def interview(reference, repeats):
    """Total variation on the held-out respondents, over ten items and 200 subsamples."""
    files = (reference / "interview2016" / name for name in ("human.csv", "synthetic.csv"))
    result = silicon.calibrate(*files, audit=N, repeats=repeats, **DESIGN)
    print(result.select(metric=["total_variation", "brier"]).groupby(["metric", "source"])["estimate"].mean().round(4))
    print(result.select(metric="coverage").groupby("source")["estimate"].agg(["mean", "min", "max"]).round(3))


def speed(reference, repeats):
    """An audit's intervals, against a loop over ppi-python's. silicon also reads, diagnoses and recalibrates."""
    from ppi_py import classical_mean_ci, ppi_mean_ci

    human, random = voters(reference), np.random.default_rng(0)
    y, f, w = (human["vote"] == 1).to_numpy(float), human["GPT-3"].to_numpy(), human["weight"].to_numpy()
    asked, synthetic = human.assign(**{"GPT-3": human["vote"]}), answers(human, ["GPT-3"])
    silicon.calibrate(asked, synthetic, audit=N, repeats=2, **DESIGN)
    start = time.perf_counter()
    silicon.calibrate(asked, synthetic, audit=N, repeats=repeats, **DESIGN)
    middle = time.perf_counter()
    for _ in range(repeats):
        seen, rest = np.split(random.permutation(len(y)), [N])
        ppi_mean_ci(y[seen], f[seen], f[rest], alpha=0.05, w=w[seen], w_unlabeled=w[rest])
        classical_mean_ci(y[seen], w=w[seen], alpha=0.05)
    ours, theirs = middle - start, time.perf_counter() - middle
    print(f"{repeats} subsamples: silicon {ours:.2f} s, ppi-python {theirs:.2f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (audit, population, interview, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--reference", type=Path, default=Path(__file__).parents[2] / "shared" / "reference")
    parser.add_argument("--repeats", type=int, default=2000)
    given = parser.parse_args()
    for name in given.parts or parts:
        print(f"\n{name}: {parts[name].__doc__.splitlines()[0]}")
        parts[name](given.reference, given.repeats)
