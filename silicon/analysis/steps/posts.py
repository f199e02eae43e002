"""Gather each person's posts into one text variable, `posts`, for the steps that follow."""

from pydantic import Field

from silicon.analysis.reading import users_file
from silicon.analysis.state import State
from silicon.definitions import Schema
from silicon.errors import InputError
from silicon.survey.files import open_table
from silicon.survey.instrument import Names
from silicon.survey.posts import with_posts


class Settings(Schema):
    file: str | None = None  # by default the data itself, with a row per post
    person: str | None = None  # that file's column of ids, if it is not called as in the data
    text: Names = ("text", "post", "posts", "message", "status")  # the first of these columns that is there
    date: Names = ("date", "datetime", "timestamp", "created_at", "created_time", "created_utc", "time")  # or ""
    most: int | None = Field(None, ge=1)  # of a person's posts; the latest are kept


def perform(settings: Settings, state: State) -> None:
    table = open_table(users_file(state, settings.file)) if settings.file else state.survey.table
    text, date = (next(filter(None, map(table.find, names)), None) for names in (settings.text, settings.date))
    if not text:
        raise InputError(f"{table.name} has no column of posts; it needs one of: {', '.join(settings.text)}.")
    if settings.date and not date:
        if "date" in settings.model_fields_set:
            table.require(settings.date[0], "date column")
        state.notes.append(f"{table.name} has no column called date, so its posts are taken to be oldest first.")
    state.survey, notes = with_posts(state.survey, table, text, date, settings.most, settings.person)
    state.notes += notes
