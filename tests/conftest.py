import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in two processes


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """Real survey files and reference estimates, which are licensed and so live outside the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the real survey files in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds an outside program by name."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


@pytest.fixture
def silicon_cli(capsys):
    """Runs the command, giving its exit status, output and error output."""
    from silicon.cli import main

    return lambda *arguments: (main([str(each) for each in arguments]), *capsys.readouterr())
