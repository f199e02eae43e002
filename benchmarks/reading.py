"""Twelve variables from each real survey file, against the usual library call that loads the whole file.

    python benchmarks/reading.py [FOLDER]

FOLDER holds anes/, gss/ and pew/ (by default ../shared/data). Both sides run in this process with their libraries
imported, and the best of several runs counts. silicon's side also recognises the survey, checks the ids and
codes, and finds the design.
"""

import io
import sys
import time
import warnings
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyreadstat
import rdata

from silicon.survey import read_survey

PROFILE = ["age", "gender", "race", "education", "marital", "church", "ideology", "party"]
ANES = [*PROFILE, "vote", "interest", "discuss", "abortion"]
GSS = [*PROFILE, "happy", "finalter", "cappun", "natfare"]
PEW = [*PROFILE, "GUN_W26", "SATISFY_W26", "POL1DT_W26", "WORRYA_W26"]


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return io.BytesIO(archive.read(archive.namelist()[0]))


# file, variables, the usual call, the goal
CASES = [
    ("anes/anes_timeseries_2012_sav.zip", ANES, lambda path: pyreadstat.read_sav(unzipped(path)), 2),
    ("anes/anes_timeseries_2016_dta.zip", ANES, lambda path: pyreadstat.read_dta(unzipped(path)), 2),
    ("anes/anes_timeseries_2020.rda", ANES, rdata.read_rda, 2),
    ("anes/anes_timeseries_2020_csv.zip", ANES, pd.read_csv, 2),
    ("gss/GSS2018.dta", GSS, pyreadstat.read_dta, 2),
    ("gss/GSS2021.dta", GSS, lambda path: pyreadstat.read_dta(path, encoding="cp1252"), 2),
    ("gss/gss2024.rds", GSS, rdata.read_rds, 2),
    ("gss/gss_panel06_long.rda", GSS, rdata.read_rda, 10),
    ("pew/ATP W26 excerpt.sav", PEW, pyreadstat.read_sav, 2),
]


def ours(path, names):
    survey = read_survey(path)
    survey.answers(names)
    survey.design(names)


def best(call, *arguments):
    """The shortest of as many runs as fit in three seconds, and at least one."""
    times = []
    while sum(times) < 3 and len(times) < 20:
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # rdata warns about every labelled column
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "data"
    print(f"{'file':<36}{'usual':>9}{'silicon':>9}{'ratio':>8}{'goal':>6}")
    for name, names, usual, goal in CASES:
        theirs, own = best(usual, folder / name), best(ours, folder / name, names)
        print(f"{name:<36}{theirs:>8.4f}s{own:>8.4f}s{theirs / own:>7.1f}x{goal:>5}x", flush=True)
    # The last file is so small that the reader's own calls decide its ratio.
    path = folder / name
    columns = pyreadstat.read_sav(path, metadataonly=True)[1].column_names[:12]
    for what, call in {
        "pyreadstat, the names alone": partial(pyreadstat.read_sav, metadataonly=True, output_format="dict"),
        "pyreadstat, twelve columns alone": partial(pyreadstat.read_sav, usecols=columns, output_format="dict"),
        "pandas.read_spss, with labels": pd.read_spss,
    }.items():
        print(f"  {what:<34}{best(call, path):>8.4f}s")
