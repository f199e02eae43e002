import numpy as np
import pandas as pd
import pyreadstat

from silicon.survey import read_survey


def test_spss_floats_labels_and_negative_codes(tmp_path):
    frame = pd.DataFrame({"id": [101.0, 102, 103, 104], "warmth": [40.0, 60, -9, -1], "party": [1.0, 2, 2, 8]})
    labels = {"warmth": {-9: "Refused", -1: "Inapplicable"}, "party": {1: "Democrat", 2: "Republican"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"party": [8]})
    survey = read_survey(tmp_path / "a.sav")
    assert survey.ids.tolist() == ["101", "102", "103", "104"]
    assert survey["warmth"].reason.tolist() == ["", "", "refused", "inapplicable"]
    assert np.nanmean(survey["warmth"].values) == 50
    assert survey["party"].item.options == {"1": "Democrat", "2": "Republican"}


def test_a_post_election_item_takes_the_post_election_weight(shared):
    survey = read_survey(shared / "data/anes/anes_timeseries_2016_dta.zip")
    assert survey.design(["party"]).variables == {"weight": "V160101", "strata": "V160201", "psu": "V160202"}
    assert survey.design(["party", "vote"]).variables["weight"] == "V160102"
