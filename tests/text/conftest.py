import os

import pytest

from tests.simulation.scripted import Scripted


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    with Scripted() as scripted:
        yield scripted


@pytest.fixture
def analysis(tmp_path):
    """Writes an analysis file."""

    def write(text):
        (path := tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return path

    return write
