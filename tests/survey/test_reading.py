from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from silicon.errors import InputError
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


def stata(path, values, labels, version=14, **options):
    frame = pd.DataFrame({"q": pd.Series(values, dtype=object if "missing_user_values" in options else None)})
    pyreadstat.write_dta(frame, path, version=version, variable_value_labels={"q": labels}, **options)
    return path


def test_repeated_labels_keep_their_codes(tmp_path, counts):
    answers = read_survey(stata(tmp_path / "a.dta", [1, 2, 3, 3], {1: "Protestant", 2: "Other", 3: "Other"}))["q"]
    assert counts(answers) == {"1": 1, "2": 1, "3": 2}


def test_tagged_missing_values(tmp_path, counts):
    labels = {1: "Favor", 2: "Oppose", "d": "don't know", "i": "inapplicable"}
    path = stata(tmp_path / "a.dta", [1, 1, 2, "d", "i"], labels, missing_user_values={"q": ["d", "i"]})
    assert counts(read_survey(path)["q"]) == {"1": 2, "2": 1, "don't know": 1, "inapplicable": 1}
    kept = read_survey(path, keep_dont_know=True)["q"]
    assert kept.values[kept.valid].mean(axis=0).tolist() == [0.5, 0.25, 0.25]
    assert kept.item.options["dk"] == "Don't know"


def test_only_endpoints_labelled(tmp_path):
    answers = read_survey(stata(tmp_path / "a.dta", [1, 2, 4, 7], {1: "Low", 7: "High"}))["q"]
    assert answers.item.scale == tuple("1234567")
    assert answers.codes().astype(int).mean() == 3.5


def test_an_old_stata_file_in_the_windows_encoding(tmp_path):
    path = stata(tmp_path / "a.dta", [1, 2], {1: "Caf# owner", 2: "Don#t know"}, version=10)
    path.write_bytes(path.read_bytes().replace(b"Don#t", b"Don\x92t").replace(b"Caf#", b"Caf\xe9"))
    assert path.read_bytes()[0] == 114
    survey = read_survey(path)
    assert survey.table.read(["q"])[0].value_labels == {"1": "Café owner", "2": "Don’t know"}
    assert survey["q"].reason.tolist() == ["", "don't know"]


def test_qualtrics_headers(write):
    rows = 'id,Q1\nResponse ID,"How old\nare you?"\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'
    survey = read_survey(write("a.csv", rows + "R_1,30\nR_2,50\n"))
    assert (survey["Q1"].item.kind, survey["Q1"].item.question) == ("numeric", "How old are you?")
    assert survey["Q1"].values.ravel().tolist() == [30, 50]
    assert len(read_survey(write("b.csv", "id,Q1\nfirst,How old\nR_1,30\nR_2,50\n"))) == 3


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        ([23, 45, 71, 99], []),
        ([-3, -2, -1, 0, 1, 2, 3], []),
        ([-3, -1, 0, 2, 3], []),
        ([-3, -2, -1, 0, 1, 2, 3, -9], [-9]),
        ([-3, -2, -1, 1, 2, 3, -9], [-9]),
        ([-1, 0, 1], []),
        ([-12.5, -9, -1, 4, 30, -99], [-99]),
        ([0, 1, 40, 100, -1, -9, 998], [-1, -9, 998]),
        ([1, 2, -1], [-1]),
        ([1, 2, -1, -2, -9], [-1, -2, -9]),
        ([0, 1, 2, 3, 4, 5, 6, 7, -9, -7, -6, -5, -1], [-9, -7, -6, -5, -1]),
        ([1, 4, 7, 98, 99], [98, 99]),
        (["None", "NA yes", "Missing persons", "Don't know enough", "Nan Goldin", "no"], []),
        (
            ["Yes", "NA", "n/a", "#N/A", "don’t know", "Refused", "DK/Ref"],
            ["NA", "n/a", "#N/A", "don’t know", "Refused", "DK/Ref"],
        ),
    ],
)
def test_unlabelled_values_that_are_missing(values, missing):
    answers = read_survey(pd.DataFrame({"q": values}))["q"]
    assert [value for value, valid in zip(values, answers.valid, strict=True) if not valid] == missing


@pytest.mark.parametrize(
    ("code", "label", "reason"),
    [
        (3, "None", ""),
        (9, "Missing persons", ""),
        (3, "Don't know enough", ""),
        (9, "Refused treatment", ""),
        (3, "Not sure", ""),
        (98, "Not sure", "don't know"),
        (98, "Don't know enough to say", "don't know"),
        (99, "(VOL) Don't know/Refused", "don't know"),
        (99, "99. Haven't thought much about this (FTF ONLY: DO NOT PROBE)", "don't know"),
        (4, "Prefer not to say", "refused"),
        (0, "IAP", "inapplicable"),
        (-6, "-6. No post-election interview", "not asked"),
    ],
)
def test_labels_that_are_missing(tmp_path, code, label, reason):
    path = stata(tmp_path / "a.dta", [1, 2, code], {1: "Yes", 2: "No", code: label})
    assert read_survey(path)["q"].reason.tolist() == ["", "", reason]


def test_typed_answers_in_several_spellings_are_one(counts):
    survey = read_survey(
        pd.DataFrame(
            {"q": ["Red", "Red", "RED", "red. ", "Blue"], "r": ["1. Yes", "-9. Refused", "2. No", "2. No", None]}
        )
    )
    assert counts(survey["q"]) == {"Red": 4, "Blue": 1}
    assert survey["r"].item.options == {"1": "Yes", "2": "No"}


def test_a_word_among_numbers_is_named():
    with pytest.raises(InputError, match="age holds numbers, but also '90\\+'"):
        read_survey(pd.DataFrame({"age": [*range(20, 40), "90+"]}))["age"]


def test_answers_follow_their_options_into_another_order():
    answers = read_survey(pd.DataFrame({"side": ["left", "right", "right"]}))["side"]
    turned = replace(answers.item, options=dict(reversed(answers.item.options.items())))
    assert answers.widened(turned).codes().tolist() == ["left", "right", "right"]
    assert answers.widened(turned).values.sum(axis=0).tolist() == [2, 1]
