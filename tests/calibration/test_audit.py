"""Coverage and gains. benchmarks/calibration.py runs the long versions."""

import numpy as np
import pandas as pd
import pytest

import silicon
from benchmarks import calibration as simulations

DESIGN = simulations.DESIGN


def test_coverage_and_width_for_the_files_own_value(shared):
    table = simulations.audit(shared / "reference", 1000)
    assert table["coverage"].stack().between(0.93, 0.97).all()
    assert table["ratio", "std_error"]["GPT-3"] <= 0.72
    assert (table["ratio", "std_error"] <= 1.03).all()


def test_coverage_and_width_for_the_population(shared):
    table = simulations.population(shared / "reference", 400, models=["GPT-3", "useless"], details=False)
    assert table["coverage"].stack().between(0.92, 0.98).all()  # 400 surveys tell no more finely than this
    assert table["ratio", "std_error"]["share", "", "GPT-3"] <= 0.72
    assert (table["ratio", "width"] <= 1.03).all()


def test_three_hundred_humans_repair_the_interview_and_do_as_well_alone(shared):
    files = (shared / "reference" / "interview2016" / name for name in ("human.csv", "synthetic.csv"))
    result = silicon.calibrate(*files, audit=300, repeats=200, **DESIGN)
    means = result.select(metric="total_variation").groupby("source")["estimate"].mean()
    assert means["synthetic"] == pytest.approx(0.25, abs=0.02)
    assert means["calibrated"] <= 0.05
    # Rare and unusable draws must not make the correction extrapolate.
    errors = result.select(metric="rmse").pivot(index=["item", "option"], columns="source", values="estimate")
    assert (errors["corrected"] < 1.03 * errors["human"]).all()
    assert "humans alone, with no model, do about as well" in " ".join(repr(result).split())


def test_the_plan_matches_the_textbook_without_a_model(long, one):
    random, n = np.random.default_rng(0), 20_000
    human = pd.DataFrame({"id": range(n), "vote": random.integers(1, 3, n)})
    result = silicon.calibrate(human, long(human["id"], "vote", random.random(n)), audit=100, repeats=4000, margin=0.06)
    for source in "human", "corrected":
        assert one(result, source, "interviews_needed", term="0.06").estimate == pytest.approx(267, rel=0.08)


def test_an_item_for_voters_only_is_estimated_for_them(poll, one):
    human, synthetic = poll
    voters = human.assign(vote=human["vote"].where(human["warmth"] > 55))
    result = silicon.calibrate(voters, synthetic, audit=200, repeats=500, items="vote", by="region", weight="weight")
    assert abs(one(result, "corrected", "bias", option="1").estimate) < 0.006
    for group in "", "region=1":
        assert 0.92 < one(result, "corrected", "coverage", option="1", group=group).estimate < 0.98


@pytest.mark.parametrize("n", [0, 5, 900])
def test_an_audit_size_out_of_range_is_refused(poll, n):
    with pytest.raises(silicon.InputError, match="out of range"):
        silicon.calibrate(*poll, audit=n)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda p, y: p, "ranks people well at the wrong level"),
        (lambda p, y: 1 - p, "ranks people backwards"),
        (lambda p, y: np.random.default_rng(0).permutation(p), "shows no signal"),
        (lambda p, y: p * 0 + 0.7, "shows no signal"),
        (lambda p, y: 0.02 + 0.96 * y, "at a level that is not clearly wrong"),
    ],
)
def test_the_diagnosis_tells_a_wrong_level_from_no_signal(poll, long, model, words):
    human, synthetic = poll
    p = model(synthetic["probability"][: len(human)].to_numpy(), human["vote"] == 1)
    result = silicon.calibrate(human, long(human["id"], "vote", p), sample="asked")
    assert words in " ".join(repr(result).split())
