"""The sample design: weights, strata and primary sampling units (PSUs)."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from silicon.errors import InputError, preview
from silicon.survey.files import Column, Table


@dataclass(frozen=True)
class Design:
    weights: np.ndarray
    strata: np.ndarray | None
    psus: np.ndarray | None
    variables: dict[str, str]  # "weight", "strata" and "psu" -> the variable used, for those that there are
    replicate_weights: np.ndarray | None = None  # the file's own, a column per replicate
    replicate_type: str | None = None  # how the file's were made


def build_design(ids: np.ndarray, columns: dict[str, Column]) -> Design:
    """The design from the columns that play each role. A blank weight is a person who was not interviewed."""
    weights = np.ones(len(ids))
    if column := columns.get("weight"):
        blank = np.isin(np.asarray(column.codes), ["", "NA", *column.declared_missing])
        weights = np.where(blank, 0.0, column.numbers())
        if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
            raise InputError(
                f"The weight {column.name} is negative or not a number for {bad.sum():,} respondents "
                f"(ids {preview(ids[bad])}); correct them, name another weight or use --unweighted."
            )
        if not weights.any():
            raise InputError(f"The weight {column.name} is zero for everybody; name another or use --unweighted.")
    units = {role: np.asarray(columns[role].codes) for role in ("strata", "psu") if role in columns}
    for role, codes in units.items():
        if (blank := (codes == "") & (weights > 0)).any():
            raise InputError(
                f"The {role} variable {columns[role].name} is blank for {blank.sum():,} respondents "
                f"(ids {preview(ids[blank])}); fill it in or give them a weight of zero."
            )
    return Design(weights, units.get("strata"), units.get("psu"), {role: c.name for role, c in columns.items()})


def with_replicates(design: Design, ids: np.ndarray, table: Table, pattern: str, kind: str | None) -> Design:
    """The design with the file's own replicate weights, named by a list or by a pattern such as "repwt*"."""
    patterns = [each.strip().casefold() for each in pattern.split(",")]
    names = [name for name in table.labels if any(fnmatchcase(name.casefold(), each) for each in patterns)]
    names = [name for name in names if name != design.variables.get("weight")]
    if len(names) < 2:
        raise InputError(
            f"--replicate-weights '{pattern}' matches {len(names)} variables; use a pattern like 'repwt*'."
        )
    if not kind or "weight" not in design.variables:
        raise InputError("--replicate-weights needs --weight, and --replicate-type as the survey's guide gives it.")
    weights = np.column_stack([build_design(ids, {"weight": column}).weights for column in table.read(names)])
    return replace(design, replicate_weights=weights, replicate_type=kind)
