"""`silicon compare` beside R's survey package on one case, and how it grows with the rows.

python benchmarks/compare.py speed REFERENCE   a folder with expected.R and interview2016/; needs Rscript
python benchmarks/compare.py scale [ITEMS]     7,500 and 75,000 made-up respondents; 100 items by default
python benchmarks/compare.py long [ITEMS]      the same with probabilities, a row for each of five options
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

DESIGN = ["--id", "id", "--weight", "weight", "--strata", "stratum", "--psu", "psu"]


def measure(*command):
    """A whole command's seconds, and its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def compare(case, *options):
    files = [case / "human.csv", case / "synthetic.csv"]
    return measure(sys.executable, "-m", "silicon", "compare", *files, *DESIGN, *options, "--out", case / "out")


def speed(folder, reference):
    case = folder / "case"
    case.mkdir()
    for name in ("human.csv", "synthetic.csv"):  # R writes beside its input
        shutil.copyfile(Path(reference, "interview2016", name), case / name)
    r, _ = measure("Rscript", Path(reference, "expected.R"), case)
    print(f"R: {r:.1f} s")
    for name, options, goal in [("--no-report", ["--no-report"], 15), ("with the report", [], 5)]:
        seconds = np.median([compare(case, *options)[0] for _ in range(3)])
        print(f"silicon {name}: {seconds:.2f} s, {r / seconds:.1f} times as fast (goal {goal})")


def write_probabilities(path, rows, items, rng):
    options = csv.WriteOptions(quoting_style="none", quoting_header="none")
    key = {"id": np.repeat(np.arange(rows), 5), "option": np.tile(np.arange(1, 6), rows)}
    with path.open("wb") as file:
        for item in range(items):
            stated = rng.dirichlet(np.ones(5), rows).ravel().round(8)
            options.include_header = not item
            csv.write_csv(
                pa.table(key | {"item": pa.repeat(f"q{item}", 5 * rows), "probability": stated}), file, options
            )


def scale(folder, items="100", long=False):
    rng, seconds = np.random.default_rng(0), []
    for rows in (7_500, 75_000):
        lean, ids = rng.normal(size=(rows, 1)), {"id": np.arange(rows)}

        def table(shift, lean=lean, rows=rows):
            codes = np.digitize(lean + shift + rng.normal(size=(rows, int(items))), [-1.5, -0.5, 0.5, 1.5]) + 1
            return pd.DataFrame(codes).add_prefix("q").mask(rng.random(codes.shape) < 0.05).astype("Int8")

        design = {
            "weight": rng.gamma(3, size=rows),
            "stratum": rng.integers(100, size=rows),
            "psu": rng.integers(2, size=rows),
        }
        table(0).assign(**ids, **design).to_csv(folder / "human.csv", index=False)
        if long:
            write_probabilities(folder / "synthetic.csv", rows, int(items), rng)
        else:
            table(0.2).assign(**ids).to_csv(folder / "synthetic.csv", index=False)
        taken, memory = compare(folder, "--no-report")
        seconds.append(taken)
        print(f"{items} items by {rows:,} rows: {taken:.1f} s, {memory:.2f} GB (goal under 4)")
    print(f"ten times the rows take {seconds[1] / seconds[0]:.1f} times as long (goal at most 10)")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["speed"], ["scale"], ["long"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        {"speed": speed, "scale": scale, "long": partial(scale, long=True)}[sys.argv[1]](Path(temporary), *sys.argv[2:])
