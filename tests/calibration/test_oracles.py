"""Against R's survey package (see r/two_phase.R), ppi-python and scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import silicon
from silicon.stats.calibration import fit_scaling, scaled

R = Path(__file__).parent / "r"
KEY = ["source", "metric", "item", "option", "group", "term"]


def test_weighted_estimates_match_r(long):
    given = pd.read_csv(R / "predictions.csv")
    synthetic = pd.concat(
        [
            *(long(given["id"], item, 1 - given["p"]) for item in ("approve", "vote")),
            pd.DataFrame({"id": given["id"], "item": "party", "option": given["drawn"], "probability": 1}),
            pd.DataFrame({"id": given["id"], "item": "warmth", "value": given["guess"]}),
        ]
    )
    options = {"sample": "asked", "by": "region", "weight": "weight", "strata": "stratum", "psu": "psu"}
    formulas = [f"{outcome} ~ age + region" for outcome in ("warmth", "approve")]
    result = silicon.Result.merge(
        [silicon.calibrate(R / "human.csv", synthetic, regression=f, **options) for f in formulas]
    )
    expected = pd.read_csv(R / "expected.csv", dtype=dict.fromkeys(KEY, str), keep_default_na=False)
    both = expected.merge(result.estimates, on=KEY, suffixes=("_r", ""))
    assert len(both) == len(expected)
    # R's weight on the model is always 1, and ours is tuned to a little less.
    allowed = np.where(both["source"] == "corrected", 0.1 * both["std_error_r"], 1e-6)
    assert ((both["estimate"] - both["estimate_r"]).abs() < allowed).all()
    # R takes the first phase's variance from the subsample alone, where we use everybody's predictions too.
    allowed = np.where(both["source"] == "corrected", 0.06, 0.025)
    assert ((both["std_error"] / both["std_error_r"] - 1).abs() < allowed).all()
    assert not result.estimates.duplicated([*KEY, "item2", "versus"]).any()


@pytest.fixture(scope="module")
def unweighted(long):
    random, n = np.random.default_rng(0), 8000
    x, lean = random.normal(size=(2, n))
    guess = lean + 0.5 * x + random.normal(0, 0.6, n)
    chose = random.random(n) < 1 / (1 + np.exp(-2 * lean - x))
    human = pd.DataFrame({"id": range(n), "x": x, "vote": 2 - chose, "warmth": 50 + 10 * lean + 5 * x})
    human = human.assign(asked=random.permutation(n) < 1000, chose=1.0 * chose, p=1 / (1 + np.exp(-2 * guess - 0.5)))
    human["guess"] = 50 + 10 * guess  # ppi-python's regression loses precision to a wrong level, and ours does not
    numbers = pd.DataFrame({"id": human["id"], "item": "warmth", "value": human["guess"]})
    return human, pd.concat([long(human["id"], "vote", human["p"]), numbers])


@pytest.mark.parametrize(
    ("item", "formula", "truth", "guess", "estimator"),
    [("vote", "vote=1 ~ x", "chose", "p", "logistic"), ("warmth", "warmth ~ x", "warmth", "guess", "ols")],
)
def test_unweighted_estimates_match_ppi_python(unweighted, one, monkeypatch, item, formula, truth, guess, estimator):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling takes far longer than running
    import ppi_py

    human, synthetic = unweighted
    result = silicon.calibrate(human, synthetic, sample="asked", items=item, regression=formula)
    seen, rest = human[human["asked"]], human[~human["asked"]]
    y, f, others = seen[truth].to_numpy(), seen[guess].to_numpy(), rest[guess].to_numpy()
    x, x_others = (np.column_stack([np.ones(len(each)), each["x"]]) for each in (seen, rest))

    def check(row, low, high):
        error = (high - low).item() / 2 / 1.96
        assert row.estimate == pytest.approx((low + high).item() / 2, abs=0.15 * error)
        assert row.std_error == pytest.approx(error, rel=0.08)  # the random groups alone give about 3%

    metric, option = ("share", "1") if item == "vote" else ("mean", "")
    check(one(result, "corrected", metric, item, option=option), *ppi_py.ppi_mean_ci(y, f, others, alpha=0.05))
    check(one(result, "human", metric, item, option=option), *ppi_py.classical_mean_ci(y, alpha=0.05))
    low, high = getattr(ppi_py, f"ppi_{estimator}_ci")(x, y, f, x_others, others, alpha=0.05, coord=1)
    check(one(result, "corrected", "coefficient", item, term="x"), low[1], high[1])


def test_brier_parts_match_scikit_learn(poll, one):
    human, synthetic = poll
    result = silicon.calibrate(human, synthetic, audit=100, repeats=2, items="vote", weight="weight")
    p, y, w = synthetic["probability"][: len(human)], human["vote"] == 1, human["weight"]
    brier, best, flat = (
        np.average((each - y) ** 2, weights=w)
        for each in (p, IsotonicRegression().fit(p, y, w).predict(p), np.average(y, weights=w))
    )
    parts = {"brier_reliability": brier - best, "brier_resolution": flat - best, "brier_uncertainty": flat}
    for metric, expected in parts.items():
        assert one(result, "synthetic", metric).estimate == pytest.approx(expected)
    covariance = np.cov(p, y, aweights=w)
    assert one(result, "synthetic", "signal").estimate == pytest.approx(
        covariance[0, 1] / np.diag(covariance).prod() ** 0.5
    )


def test_scaling_nears_the_unpenalised_fit_with_many_respondents():
    random = np.random.default_rng(0)
    p, w = random.uniform(0.02, 0.98, 20_000), random.uniform(0.5, 2, 20_000)
    y, given = random.random(len(p)) < p**2, np.column_stack([p, 1 - p])
    expected = LogisticRegression(C=1e9).fit(np.log(given), y, w).predict_proba(np.log(given))[:, 1]
    ours = scaled(given, fit_scaling(given, 1.0 * np.column_stack([y, ~y]), w))[:, 0]
    np.testing.assert_allclose(ours, expected, atol=0.01)
