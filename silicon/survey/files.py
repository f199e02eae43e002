"""Any data file, or a DataFrame, as a `Table`."""

import os
from importlib import import_module
from typing import TypeAlias

import pandas as pd

from silicon.errors import InputError, existing
from silicon.survey.readers.frames import from_frame
from silicon.survey.storage import stored
from silicon.survey.table import Column, Table, factorize

__all__ = ["Column", "Data", "Table", "factorize", "open_table"]

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame

# suffix -> the module in readers/, imported only when it is needed
READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".dta", ".sav", ".zsav", ".por", ".sas7bdat"], "labelled"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "r"),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "workbook"),
    ".parquet": "frames",
}


def open_table(data: Data) -> Table:
    if isinstance(data, pd.DataFrame):
        return from_frame(data)
    path = existing(data)
    if path.is_dir():
        raise InputError(f"'{path}' is a folder; name the data file itself.")
    file = stored(path, READERS)
    if file.suffix not in READERS:
        raise InputError(f"silicon cannot read '{file.name}'; save it as one of {', '.join(READERS)}.")
    return import_module(f"silicon.survey.readers.{READERS[file.suffix]}").read(file)
