"""Finding and validating the TOML files that define instruments, backstories and analyses."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from silicon.errors import InputError, existing, unknown

Folder = Literal["instruments", "backstories", "analyses"]


class Schema(BaseModel):
    """A table in a definition file. An unknown key is an error, since a typo would silently change a study."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


S = TypeVar("S", bound=Schema)


def bundled(folder: Folder) -> dict[str, Path]:
    """The files that ship with silicon, by name."""
    package = Path(__file__).parent
    root = package if (package / folder).is_dir() else package.parent  # a wheel, or a checkout
    return {path.stem: path for path in sorted((root / folder).glob("*.toml"))}


def locate(folder: Folder, name: str | os.PathLike[str]) -> Path:
    """The file meant by a path or by a bundled name."""
    path, shipped = Path(name), bundled(folder)
    if path.suffix or len(path.parts) > 1:
        return existing(path)
    if path.name.lower() not in shipped:
        raise unknown(f"None of the bundled {folder} is called '{name}'", path.name, shipped)
    return shipped[path.name.lower()]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file saved as UTF-8: {error}.") from None


def validate(schema: type[S], table: dict[str, Any], path: Path, within: tuple[str, ...] = ()) -> S:
    """The table as a `schema`, or an error that names the key. `within` is where the table stands in the file."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*within, *first["loc"])))
        if first["type"] == "extra_forbidden":
            known = schema.model_fields if len(first["loc"]) == 1 else ()
            raise unknown(f"{path} has an unknown key '{key}'", str(first["loc"][-1]), known) from None
        raise InputError(f"In {path}, '{key}' is not valid: {first['msg']}.") from None
