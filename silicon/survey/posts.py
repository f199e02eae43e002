"""A file with a row per post, as a survey with a row per person."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from silicon.errors import InputError, preview
from silicon.survey.instrument import ItemDefinition
from silicon.survey.missing import missing_reasons
from silicon.survey.survey import Survey
from silicon.survey.table import Column, Table, factorize

NAME = "posts"


def with_posts(survey: Survey, posts: Table, text: str, date: str | None, most: int | None) -> Survey:
    """The survey with a variable that holds each person's latest `most` posts, oldest first and a line each.

    `posts` is a table of its own, or the survey's, whose other variables then repeat or stand once for each person.
    """
    if not survey.id_name:
        raise InputError(f"{survey.table.name} has no column called 'id'; name the one for people with --id.")
    own_id = posts.find(survey.id_name) or posts.require("id", "id column")
    people, texts = (np.asarray(each.codes) for each in posts.read([own_id, text]))
    if (people == "").any():
        raise InputError(f"{(people == '').sum():,} rows of {posts.name} have no {own_id}; fill it in for each post.")
    written = np.flatnonzero((texts != "") & (texts != "NA"))  # as R writes an empty cell
    if date:
        written = written[_date_order(np.asarray(posts.read([date])[0].codes)[written], people[written], posts.name)]
    lines = pd.Series([" ".join(each.split()) for each in texts[written]], people[written], dtype=object)
    joined = (lines.groupby(level=0).tail(most) if most else lines).groupby(level=0).agg("\n".join)

    table = survey.table
    ids = pd.unique(people) if posts is table else survey.ids
    if not joined.index.isin(ids).any():
        raise InputError(f"Nobody in {table.name} has a post in {posts.name}; check the ids and the column {text}.")
    made = Column(NAME, factorize(joined.reindex(ids, fill_value="").to_numpy()), "Posts, oldest first")

    def fetch(names: list[str]) -> list[Column]:
        others = table.read([name for name in names if name != NAME])
        return [made, *(_per_person(each, people, table.name) if posts is table else each for each in others)]

    labels = {name: label for name, label in table.labels.items() if name.casefold() != NAME} | {NAME: made.label}
    items = {NAME: ItemDefinition(kind="text")}
    return replace(
        survey,
        table=Table(table.name, labels, fetch, lambda: table.sha256),
        instrument=survey.instrument.model_copy(update={"items": survey.instrument.items | items}),
        read_ids=lambda: ids,
        _answers={},
    )


def _per_person(column: Column, people: np.ndarray, file: str) -> Column:
    values = pd.Series(np.asarray(column.codes), people, dtype=object)
    by_person = values.mask(values.isin(missing_reasons(column))).groupby(level=0, sort=False)
    if (differ := by_person.nunique() > 1).any():
        raise InputError(
            f"In {file}, {column.name} differs between the posts of one person ({preview(differ.index[differ])}); "
            "give each person one value."
        )
    return replace(column, codes=factorize(by_person.first().to_numpy(object)))


def _date_order(dates: np.ndarray, people: np.ndarray, file: str) -> np.ndarray:
    """The posts from oldest to newest. 01/02/2024 is read only where day-first and month-first cannot disagree."""
    texts = pd.Series(dates, dtype=object)
    readings = [pd.to_numeric(texts, errors="coerce"), pd.to_datetime(texts, "coerce", utc=True, format="ISO8601")]
    if all(each.isna().any() for each in readings):
        with warnings.catch_warnings(action="ignore"):
            readings = [pd.to_datetime(texts, "coerce", first, utc=True) for first in (False, True)]
            if all(each.isna().any() for each in readings):
                readings = [pd.to_datetime(texts, "coerce", first, utc=True, format="mixed") for first in (False, True)]
    if not (whole := [each for each in readings if each.notna().all()]):
        bad = texts[min(readings, key=lambda each: each.isna().sum()).isna()]
        raise InputError(f"{file} has posts dated {preview(map(repr, bad.unique()))}; write dates as 2024-12-31.")
    orders = [np.lexsort((each.rank(method="dense"), pd.factorize(people)[0])) for each in whole]
    if not np.array_equal(orders[0], orders[-1]):
        raise InputError(
            f"The dates in {file}, such as {dates[0]}, may put the day or the month first; use 2024-12-31."
        )
    return orders[0]
