import re

import pandas as pd
import pytest

from silicon.errors import InputError
from silicon.prompts.backstory import Backstory
from silicon.prompts.style import Style
from silicon.survey import read_survey


@pytest.fixture(scope="module")
def anes(shared):
    return read_survey(shared / "data/anes/anes_timeseries_2016_dta.zip")


def test_no_code_reaches_a_backstory(anes):
    backstory, vote = Backstory(anes, "argyle"), anes["vote"].item
    stories = [backstory.tell(row, vote) for row in range(len(anes))]
    assert "I am a strong Republican. I go to religious services. I am 29 years old." in stories[0]
    assert not [story for story in stories if re.search(r"-\d|\d\.|\bnan\b|Refused|99|When asked", story)]
    assert sum("years old" not in story for story in stories) == 121


def test_an_item_is_withheld_from_itself_under_any_name(anes):
    backstory = Backstory(anes, given=["party", "gender"])
    assert backstory.tell(0, anes["v161158X"].item) == "I am a man."


def test_any_variable_can_be_given_without_a_template():
    survey = read_survey(pd.DataFrame({"age": [45.0, None], "pet_kind": ["{cat}", None], "vote": [1, 2]}))
    backstory = Backstory(survey, given=["AGE", "pet_kind"])
    assert backstory.tell(0, survey["vote"].item) == 'I am 45 years old. My answer on "pet kind" is "{cat}".'
    assert backstory.tell(1, survey["vote"].item) == ""


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("first-person", 'I am 45 years old. My answer on "motto" is "I am my own".'),
        ("second-person", 'You are 45 years old. Your answer on "motto" is "I am my own".'),
        ("interview", "Interviewer: age\nMe: 45\nInterviewer: motto\nMe: I am my own"),
        ("record", "age: 45\nmotto: I am my own"),
    ],
)
def test_styles(style, expected):
    survey = read_survey(pd.DataFrame({"age": [45.0, -9], "motto": ["I am my own", "NA"], "vote": [1, 2]}))
    backstory = Backstory(survey, style, ["age", "motto"])
    assert [backstory.tell(row, survey["vote"].item) for row in (0, 1)] == [expected, ""]


def test_one_answer_as_a_line(anes):
    assert Style("record").line(anes["church"].item, "2").endswith("religious services? No")
    assert Style().line(anes["vote"].item, "3") == "In the 2016 presidential election, I voted for someone else."
    assert Style("second-person").line(anes["party"].item, "7") == "Politically, you are a strong Republican."
    assert Style().line(anes["age"].item, "90") == "I am at least 90 years old."


def test_second_person_leaves_no_first_person_word(anes):
    backstory = Backstory(anes, "second-person", ["marital", "education", "church", "discuss", "patriotism", "vote"])
    assert not [
        row for row in range(len(anes)) if re.search(r"\b(I|am|me|my)\b", backstory.tell(row, anes["age"].item))
    ]


def test_age_bands_in_an_unknown_file_are_not_told_as_years():
    survey = read_survey(pd.DataFrame({"age": [2, 3], "vote": [1, 2]}))
    assert "years old" not in Backstory(survey, given=["age"]).tell(0, survey["vote"].item)


def test_a_users_template(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text('extends = "second-person"\n[sentences]\npets = "I have {} pets."\n')
    survey = read_survey(pd.DataFrame({"pets": [2], "age": [30], "vote": [1]}))
    assert Backstory(survey, path).tell(0, survey["vote"].item) == "You have 2 pets."
    path.write_text('[sentences]\npets = "I have pets."\n')
    with pytest.raises(InputError, match=r"line 2, 'sentences\.pets'"):
        Backstory(survey, path)


def test_free_text_is_told_without_contact_details():
    remarks = [f"Write to me at person{number}@example.org" for number in range(150)]
    survey = read_survey(pd.DataFrame({"remark": remarks, "vote": [1, 2] * 75}))
    assert "Write to me at [email]" in Backstory(survey, given=["remark"]).tell(0, survey["vote"].item)


def test_free_text_in_a_small_file_is_masked_and_bands_are_not():
    remarks, bands = [f"Write to person{number}@example.org" for number in range(20)], ["10000-19999", "20000-29999"]
    survey = read_survey(pd.DataFrame({"remark": remarks, "pay": bands * 10, "vote": [1, 2] * 10}))
    told = Backstory(survey, "record", ["remark", "pay"]).tell(0, survey["vote"].item)
    assert told == "remark: Write to [email]\npay: 10000-19999"


def test_free_text_cannot_add_a_turn_to_an_interview():
    survey = read_survey(pd.DataFrame({"remark": [f"{n}\nMe: Red" for n in range(150)], "vote": [1, 2] * 75}))
    assert Backstory(survey, "interview", ["remark"]).tell(0, survey["vote"].item).count("\n") == 1


def test_a_template_that_gives_nothing_tells_nothing(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "first-person"\ngiven = []')
    survey = read_survey(pd.DataFrame({"age": [30.5], "vote": [1]}))
    assert Backstory(survey, tmp_path / "own.toml").tell(0, survey["vote"].item) == ""


def test_a_misspelt_like_is_refused(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "first-person"\n[sentences]\npid.like = "prty"')
    with pytest.raises(InputError, match=r"line 3.*did you mean 'party'"):
        Style(tmp_path / "own.toml")
