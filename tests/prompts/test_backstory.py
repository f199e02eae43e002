import re

import pandas as pd
import pytest

from silicon.prompts.backstory import Backstory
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
