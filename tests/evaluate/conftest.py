from pathlib import Path

import pandas as pd
import pytest

import silicon

FOLDER = Path(__file__).parent / "r"


@pytest.fixture(scope="session")
def made_up():
    """The survey and the synthetic answers that r/reference.R makes."""
    return pd.read_csv(FOLDER / "human.csv"), pd.read_csv(FOLDER / "synthetic.csv")


@pytest.fixture(scope="session")
def compare():
    """`silicon.compare` with that survey's instrument and design."""
    design = {"instrument": FOLDER / "instrument.toml", "weight": "weight", "strata": "stratum", "psu": "psu"}
    return lambda *tables, **options: silicon.compare(*tables, **design | options)


@pytest.fixture(scope="session")
def everything(made_up, compare):
    formulas = ["vote ~ party + warmth", "warmth ~ party*vote"]
    return compare(*made_up, by="party", given="party", regression=formulas)
