"""The sample design: weights, strata and primary sampling units (PSUs)."""

from dataclasses import dataclass

import numpy as np

from silicon.errors import InputError, preview
from silicon.survey.files import Column


@dataclass(frozen=True)
class Design:
    weights: np.ndarray
    strata: np.ndarray | None
    psus: np.ndarray | None
    variables: dict[str, str]  # "weight", "strata" and "psu" -> the variable used, for those that there are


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
