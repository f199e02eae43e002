"""Files and instruments in, a `Survey` out. Only this part knows about file formats."""

from silicon.survey.answers import ABSENT, Answers, Item
from silicon.survey.design import Design
from silicon.survey.files import Data
from silicon.survey.survey import Survey, SurveyOptions, read_survey
from silicon.survey.synthetic import Source, read_sources

__all__ = [
    "ABSENT",
    "Answers",
    "Data",
    "Design",
    "Item",
    "Source",
    "Survey",
    "SurveyOptions",
    "read_sources",
    "read_survey",
]
