"""A replication archive: all that is needed to check a study's numbers, except the licensed microdata."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from silicon.definitions import read_toml
from silicon.errors import InputError, existing

DEFINITIONS = ("analysis", "backstory")  # the manifest holds a user's instrument and questions
RECORD = "definitions/last-run.json"  # whether an analysis finished, and which run folders are no part of it
README = """\
Replication archive, made with silicon {silicon}

manifest.json   the model, the settings, how the survey was read, and the wording of each question
answers.csv     the synthetic answers, by respondent id
{others}
The survey and the prompts, which hold its microdata, are not included. The run read {data[file]},
whose SHA-256 is {data[sha256]}.

To compute the estimates again from your own copy, in this folder:

    {command}
{beyond}"""
BEYOND = """
That gives the general comparison. The estimates of {tables} come from `silicon run analysis.toml`, which asks
the model again.
"""


def archive(
    run: str | os.PathLike[str], results: str | os.PathLike[str] | None = None, *, out: str | os.PathLike[str]
) -> Path:
    """Write a zip file or a folder that `compare` reads like the run itself.

    `run` is a run folder, or the folder of a whole analysis. `results` is a folder that `compare` wrote.
    """
    top, target = existing(run), Path(out).expanduser()
    folder = top if (top / "manifest.json").is_file() else top / "run"
    if not (folder / "manifest.json").is_file() or not (folder / "answers.csv").is_file():
        raise InputError(f"'{run}' holds no run; name the --out folder of `silicon simulate` or `silicon run`.")
    if results and not (existing(results) / "estimates.csv").is_file():
        raise InputError(f"'{results}' holds no estimates.csv; name the --out folder of `silicon compare`.")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(f"'{out}' already exists; delete it or give another --out.")
    files = _contents(top, folder, existing(results or top))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, "archive")
        draft.mkdir()
        for name, path in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, draft / name)
        (draft / "README.txt").write_text(_readme(files), encoding="utf-8")
        if target.suffix.lower() == ".zip":
            draft = Path(shutil.make_archive(str(draft), "zip", draft))
        elif target.exists():
            target.rmdir()
        draft.replace(target)
    return target


def keep_definitions(folder: Path, files: Mapping[str, str | os.PathLike[str] | None]) -> None:
    """Copy the user's own backstory files as they were for this run. Bundled ones go by their name."""
    contents, kept = {}, folder / "definitions"
    for kind, file in files.items():
        for depth, path in enumerate(_own_files(file)):
            contents[f"{kind}{'-extends' * depth}.toml"] = path.read_bytes()
    for earlier in kept.glob("backstory*.toml"):
        earlier.unlink()
    for name, content in contents.items():
        kept.mkdir(parents=True, exist_ok=True)
        (kept / name).write_bytes(content)


@contextmanager
def recording(analysis: Path, out: Path) -> Iterator[None]:
    """Around an analysis: keep its file as it was at the start, and note the run folders that it left untouched."""
    content, record, before = analysis.read_bytes(), out / RECORD, _manifests(out)
    if record.exists():
        record.write_text(json.dumps({"format": 1, "finished": False}))
    yield
    unused = sorted(name for name, *_ in before & _manifests(out))
    record.parent.mkdir(parents=True, exist_ok=True)
    record.with_name("analysis.toml").write_bytes(content)
    record.write_text(json.dumps({"format": 1, "finished": True, "unused": unused}))


def _manifests(out: Path) -> set[tuple[str, int, int]]:
    """Every run writes its manifest anew, even one that makes no call."""
    return {(each.parent.name, each.stat().st_ino, each.stat().st_mtime_ns) for each in out.glob("*/manifest.json")}


def _own_files(file: str | os.PathLike[str] | None) -> Iterator[Path]:
    """A user's file, and those of theirs that it extends."""
    while file and Path(file).suffix:
        yield (path := existing(file))
        parent = read_toml(path).get("extends", "")
        file = path.parent / parent if Path(parent).suffix else None


def _contents(top: Path, folder: Path, results: Path) -> dict[str, Path]:
    """By their name in the archive. Only these go in, so nothing that a step leaves in the folders can leak."""
    record = json.loads((top / RECORD).read_text()) if (top / RECORD).is_file() else {}
    if folder.name in (unused := record.get("unused", [])) and folder != top:
        raise InputError(
            f"The last analysis in '{top}' asked no model; to archive an earlier run, name its own folder."
        )
    if not record.get("finished", True):
        raise InputError(f"The last analysis in '{top}' has not finished, so its estimates are old; run it again.")
    wanted = [folder / "manifest.json", folder / "answers.csv", results / "estimates.csv"]
    kept = [place / "definitions" for place in (folder, top)]
    wanted += [path for place in kept for kind in DEFINITIONS for path in sorted(place.glob(f"{kind}*.toml"))]
    files = {path.name: path for path in wanted if path.is_file()}
    for run in sorted(each.parent for each in top.glob("*/manifest.json") if folder != top):
        if run.name not in (folder.name, *unused):
            files |= {f"{run.name}/{name}": run / name for name in ("manifest.json", "answers.csv")}
            files |= {f"{path.stem}-of-{run.name}.toml": path for path in run.glob("definitions/backstory*.toml")}
    return files


def _readme(files: Mapping[str, Path]) -> str:
    manifest = json.loads(files["manifest.json"].read_text(encoding="utf-8"))
    analysis = read_toml(files["analysis.toml"]) if "analysis.toml" in files else {}
    asked = analysis.get("compare", {})
    asked = asked[0] if isinstance(asked, list) else asked
    flags = [part for name, value in asked.items() if value or name == "bins" for part in _flag(name, value)]
    repeats = dict.fromkeys(name.partition("/")[0] for name in files if name.startswith("run-"))
    command = ["silicon", "compare", manifest["data"]["file"], ".", *repeats, "--out", "results", *flags]
    about = {"estimates.csv": "the estimates"} | {f"{kind}.toml": f"the {kind} file" for kind in DEFINITIONS}
    others = "".join(f"{name:16}{text}\n" for name, text in about.items() if name in files)
    tables = [name for name, table in analysis.items() if isinstance(table, dict | list)]
    tables = [f"[{name}]" for name in tables if name not in ("data", "simulate", "compare")]
    beyond = BEYOND.format(tables=", ".join(tables)) if tables else ""
    return README.format(**manifest, others=others, command=shlex.join(command), beyond=beyond)


def _flag(name: str, value: object) -> list[str]:
    """A setting as the command line spells it."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    if not isinstance(value, list):
        return [flag] if value is True else [flag, str(value)]
    return (
        [part for each in value for part in (flag, each)] if name == "regression" else [flag, ",".join(map(str, value))]
    )
