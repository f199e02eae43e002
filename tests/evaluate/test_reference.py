"""`silicon compare` against R's survey and psych packages, on GPT-3's answers for the 2016 ANES."""

import numpy as np
import pandas as pd
import pytest

KEY = ["source", "metric", "item", "item2", "option", "group"]


def read(path):
    return pd.read_csv(path, dtype=dict.fromkeys(KEY, str)).fillna(dict.fromkeys(KEY, ""))


@pytest.mark.parametrize(("case", "extra"), [("vote2016", ["--by", "party"]), ("interview2016", [])])
def test_matches_r(shared, silicon_cli, tmp_path, case, extra):
    folder = shared / "reference" / case
    design = ["--id", "id", "--weight", "weight", "--strata", "stratum", "--psu", "psu"]
    files = [folder / "human.csv", folder / "synthetic.csv"]
    assert silicon_cli("compare", *files, *design, *extra, "--no-report", "--out", tmp_path)[0] == 0

    ours, expected = read(tmp_path / "estimates.csv"), read(folder / "expected.csv")
    assert not ours.duplicated([*KEY, "versus", "term"]).any()
    both = expected.merge(ours, on=KEY, how="left", suffixes=("_r", ""))
    assert len(both) == len(expected)
    assert (both["n"] == both["n_r"]).all()
    np.testing.assert_allclose(both["estimate"], both["estimate_r"], atol=5e-5, equal_nan=False)
    both = both.dropna(subset="std_error_r")
    np.testing.assert_allclose(both["std_error"], both["std_error_r"], rtol=0.01, atol=1e-6)
