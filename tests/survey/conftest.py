from collections import Counter
from functools import cache

import pytest

from silicon.survey import read_survey

FILES = {
    "anes2012": "anes/anes_timeseries_2012_sav.zip",
    "anes2016": "anes/anes_timeseries_2016_dta.zip",
    "anes2020": "anes/anes_timeseries_2020.rda",
    "anes2020csv": "anes/anes_timeseries_2020_csv.zip",
    "gss2018": "gss/GSS2018.dta",
    "gss2021": "gss/GSS2021.dta",
    "gss2024": "gss/gss2024.rds",
    "panel": "gss/gss_panel06_long.rda",
    "pew": "pew/ATP W26 excerpt.sav",
}


@pytest.fixture(params=FILES)
def each_file(request):
    return request.param


@pytest.fixture(scope="session")
def path_of(shared):
    return lambda name: shared / "data" / FILES[name]


@pytest.fixture(scope="session")
def real(path_of):
    """A real survey, with all its instrument's items read in one pass."""

    @cache
    def opened(name):
        survey = read_survey(path_of(name))
        survey.answers(survey.catalog.items())
        return survey

    return opened


@pytest.fixture
def write(tmp_path):
    def written(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.fixture
def counts():
    """How often each code was given, and each reason for giving none."""
    return lambda answers: dict(Counter(a or b for a, b in zip(answers.codes(), answers.reason, strict=True)))
