import os

import pandas as pd
import pytest

import silicon
from tests.simulation.scripted import Scripted


@pytest.fixture(autouse=True)
def _no_keys_and_short_waits(monkeypatch):
    for name in list(os.environ):
        if name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr("silicon.models.connection.FIRST_WAIT", 0.0002)


@pytest.fixture
def server():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture
def people():
    """Makes a survey in which no two people have the same age."""

    def make(n=3):
        votes = [("Blue", "Red")[i % 2] for i in range(n)]
        return pd.DataFrame({"id": range(1, n + 1), "age": range(20, 20 + n), "vote": votes, "pet": votes[::-1]})

    return make


@pytest.fixture
def simulate(server, people, tmp_path):
    """Asks the scripted server. Its first argument is a survey or a number of people."""

    def call(data=3, **options):
        usual = {"ask": "vote", "given": "age", "model": "compatible:m", "order": "fixed", "concurrency": 1}
        data = people(data) if isinstance(data, int) else data
        return silicon.simulate(data, **usual | {"out": tmp_path / "run", "base_url": server.url} | options)

    return call


@pytest.fixture
def statuses(tmp_path):
    """Each respondent's status, as the run folder has it."""
    return lambda: pd.read_csv(tmp_path / "run/answers.csv").drop_duplicates(["id", "item", "draw"])["status"].tolist()
