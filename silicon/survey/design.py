"""The sample design: weights, strata and primary sampling units (PSUs)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from silicon.errors import InputError, preview
from silicon.survey.instrument import Instrument
from silicon.survey.table import Column, Table, matching


@dataclass(frozen=True)
class Design:
    weights: np.ndarray
    strata: np.ndarray | None
    psus: np.ndarray | None
    variables: dict[str, str]  # "weight", "strata" and "psu" -> the variable used, for those that there are
    replicate_weights: np.ndarray | None = None  # the file's own, a column per replicate
    replicate_type: str | None = None  # how the file's were made
    absent_psus: tuple[tuple[str, str], ...] = ()  # (stratum, PSU) that a row filter emptied; they count in a variance

    @property
    def effective_n(self) -> float:
        """Kish's effective sample size, which allows for the weights but not for clusters."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())


def design_variables(
    table: Table, instrument: Instrument, used: Collection[str], named: dict[str, object]
) -> dict[str, str]:
    """The variable for each role: the user's, or else the instrument's for the latest wave among the `used` columns."""
    weight = instrument.waves[0].weight if instrument.waves else instrument.weight
    for number, wave in enumerate(instrument.waves, 1):
        starts = tuple(start.casefold() for start in wave.prefixes)
        if any(each.startswith(starts) or (instrument.panel and each.endswith(f"_{number}")) for each in used):
            weight = wave.weight
    roles = {"weight": weight, "strata": instrument.strata, "psu": instrument.psu}
    choices = {role: (str(named[role]),) if named.get(role) else names for role, names in roles.items()}
    return {role: _fullest(table, names, role) for role, names in choices.items() if names}


def _fullest(table: Table, names: Sequence[str], role: str) -> str:
    """Of the variables that may play a role, the first that leaves out nobody whom another covers."""
    found = [table.matching(name) for name in names]
    if not any(found):
        return table.require(names[0], f"{role} variable")
    if len(first := next(filter(None, found))) > 1:
        raise InputError(f"{table.name} has several {role} variables ({preview(first)}); choose one with --{role}.")
    columns = table.read([each[0] for each in found if len(each) == 1])
    if len(columns) == 1:
        return columns[0].name
    blanks = [column.blank() for column in columns]
    # Those who lack the chosen weight would drop out unseen, as whole years do in the cumulative GSS.
    if fitting := [column for column, blank in zip(columns, blanks, strict=True) if (blank == np.all(blanks, 0)).all()]:
        return fitting[0].name
    raise InputError(
        f"No {role} covers all the respondents ({preview(column.name for column in columns)} each leave some out); "
        f"choose rows with --where, or one of them with --{role}."
    )


def build_design(ids: np.ndarray, columns: dict[str, Column]) -> Design:
    """The design from the columns that play each role. A blank weight is a person who was not interviewed."""
    weights = np.ones(len(ids))
    if column := columns.get("weight"):
        weights = np.where(column.blank(), 0.0, column.numbers())
        if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
            raise InputError(
                f"The weight {column.name} is negative or not a number for {bad.sum():,} respondents "
                f"(ids {preview(ids[bad])}); correct them, name another weight or use --unweighted."
            )
        if not weights.any():
            raise InputError(f"The weight {column.name} is zero for everybody; name another or use --unweighted.")
    units = {role: np.asarray(columns[role].codes) for role in ("strata", "psu") if role in columns}
    for role in units:
        if (blank := columns[role].blank() & (weights > 0)).any():
            raise InputError(
                f"The {role} variable {columns[role].name} is blank for {blank.sum():,} respondents "
                f"(ids {preview(ids[blank])}); fill it in or give them a weight of zero."
            )
    return Design(weights, units.get("strata"), units.get("psu"), {role: c.name for role, c in columns.items()})


def with_absent_psus(design: Design, unfiltered: Table) -> Design:
    """The design of filtered rows, knowing the PSUs of its strata in which the filter left nobody."""
    if design.psus is None:
        return design
    roles = [role for role in ("strata", "psu") if role in design.variables]
    columns = unfiltered.read([design.variables[role] for role in roles])
    known = ~columns[-1].blank()
    strata = np.asarray(columns[0].codes)[known] if design.strata is not None else [""] * known.sum()
    own = design.strata if design.strata is not None else [""] * len(design.psus)
    absent = set(zip(strata, np.asarray(columns[-1].codes)[known], strict=True)) - set(
        zip(own, design.psus, strict=True)
    )
    kept = set(own)
    return replace(design, absent_psus=tuple(sorted(pair for pair in absent if pair[0] in kept)))


def with_replicates(design: Design, ids: np.ndarray, table: Table, pattern: str, kind: str | None) -> Design:
    """The design with the file's own replicate weights, named by a list or by a pattern such as "repwt*"."""
    names = matching(table.labels, [each.strip() for each in pattern.split(",")])
    names = [name for name in names if name != design.variables.get("weight")]
    if len(names) < 2:
        raise InputError(
            f"--replicate-weights '{pattern}' matches {len(names)} variables; use a pattern like 'repwt*'."
        )
    if not kind or "weight" not in design.variables:
        raise InputError("--replicate-weights needs --weight, and --replicate-type as the survey's guide gives it.")
    weights = np.column_stack([build_design(ids, {"weight": column}).weights for column in table.read(names)])
    return replace(design, replicate_weights=weights, replicate_type=kind)
