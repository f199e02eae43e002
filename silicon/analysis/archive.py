"""A replication archive: all that is needed to check a study's numbers, except the licensed microdata."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from silicon.definitions import read_toml
from silicon.errors import InputError, existing

DEFINITIONS = ("analysis", "backstory")  # the manifest holds a user's instrument and questions
README = """\
Replication archive, made with silicon {silicon}

manifest.json   the model, the settings, how the survey was read, and the wording of each question
answers.csv     the synthetic answers, by respondent id
{others}
The survey and the prompts, which hold its microdata, are not included. The run read {data[file]},
whose SHA-256 is {data[sha256]}.

To compute the estimates again from your own copy, in this folder:

    {command}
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
    # Only files named here go in, so nothing that another step leaves in these folders can leak.
    wanted = [folder / "manifest.json", folder / "answers.csv", existing(results or top) / "estimates.csv"]
    kept = [place / "definitions" for place in (folder, top)]
    wanted += [path for place in kept for kind in DEFINITIONS for path in sorted(place.glob(f"{kind}*.toml"))]
    files = {path.name: path for path in wanted if path.is_file()}
    others = (
        [] if folder == top else sorted(each.parent for each in top.glob("*/manifest.json") if each.parent != folder)
    )
    files |= {f"{each.name}/{name}": each / name for each in others for name in ("manifest.json", "answers.csv")}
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
    """Copy the user's own TOML files as they were for this run. Bundled ones go by their name and silicon's version."""
    for kind, file in files.items():
        copy = folder / "definitions" / f"{kind}.toml"
        if file and Path(file).suffix:
            content = existing(file).read_bytes()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        else:
            copy.unlink(missing_ok=True)


def _readme(files: Mapping[str, Path]) -> str:
    manifest = json.loads(files["manifest.json"].read_text(encoding="utf-8"))
    asked = read_toml(files["analysis.toml"]).get("compare", {}) if "analysis.toml" in files else {}
    asked = asked[0] if isinstance(asked, list) else asked
    flags = [part for name, value in asked.items() if value for part in _flag(name, value)]
    repeats = dict.fromkeys(name.partition("/")[0] for name in files if name.startswith("run-"))
    command = ["silicon", "compare", manifest["data"]["file"], ".", *repeats, "--out", "results", *flags]
    about = {"estimates.csv": "the estimates"} | {f"{kind}.toml": f"the {kind} file" for kind in DEFINITIONS}
    others = "".join(f"{name:16}{text}\n" for name, text in about.items() if name in files)
    return README.format(**manifest, others=others, command=shlex.join(command))


def _flag(name: str, value: object) -> list[str]:
    """A setting as the command line spells it."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    if not isinstance(value, list):
        return [flag] if value is True else [flag, str(value)]
    return [part for each in value for part in (flag, each)] if name == "regression" else [flag, ",".join(value)]
