"""Published toplines, and the synthetic answers moved to meet them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from silicon.errors import InputError, preview
from silicon.evaluate.calibration.maps import with_values
from silicon.evaluate.calibration.views import unasked
from silicon.stats.targets import meet, slide, tilt
from silicon.survey import Answers, Data, Item, Survey
from silicon.survey.answers import code, number
from silicon.survey.files import open_table
from silicon.survey.instrument import ItemDefinition

ROUNDING = 0.0201  # how far published shares may add up from 100% and still be all the options'
MET = 1e-5
EVERYBODY = ("", "all", "total", "overall", "everybody")

COLUMNS = ("item", "option", "share", "group")
REMARKS = ("source", "note", "notes", "comment", "label", "question", "n")


@dataclass(frozen=True)
class Target:
    item: str
    option: str
    share: float
    group: str  # "" or `variable=code`

    def __str__(self) -> str:
        return f"{self.item} {self.option} at {self.share:.1%}" + (f" in {self.group}" if self.group else "")


def read_targets(data: Data) -> list[Target]:
    """The rows of a targets table as typed. Shares may be 0.48 or 48%, or 48 if they are all like that."""
    table = open_table(data)
    names = [table.require(name, "column") for name in COLUMNS[:3]]
    if strays := [name for name in table.labels if name.casefold() not in (*COLUMNS, *REMARKS)]:
        # It may say whom the targets are for, and to pass over it would apply them to everybody.
        raise InputError(
            f"{table.name} has a column '{strays[0]}'; remove it or, if it names subgroups, call it 'group' and fill "
            "it in as party=1."
        )
    columns = [np.asarray(each.codes) for each in table.read(names + [name for name in ["group"] if table.find(name)])]
    targets, bare = [], []
    for item, option, text, *group in (row for row in zip(*columns, strict=True) if any(row)):
        share = number(text.removesuffix("%").replace(",", "."))
        if share is None or not item or not option:
            raise InputError(
                f"In {table.name}, the row '{item}, {option}, {text}' needs an item, an option and a share."
            )
        named = "" if not group or group[0].casefold() in EVERYBODY else group[0]
        if named and "=" not in named:
            raise InputError(f"In {table.name}, write the group '{named}' as variable=code, such as party=1.")
        targets.append(Target(item, option, share / 100 if text.endswith("%") else share, named))
        bare.append(not text.endswith("%"))
    if not targets:
        raise InputError(f"{table.name} has no targets; give a row for each item, option and share.")
    if all(bare) and all(max(each.share for each in rows) >= 2 for rows in _sets(targets)):
        return [replace(each, share=each.share / 100) for each in targets]
    return targets


def target_items(targets: Sequence[Target], survey: Survey) -> dict[str, ItemDefinition | None]:
    """The items that the survey lacks. Numbered options come from the synthetic answers, and words from the targets."""
    items: dict[str, ItemDefinition | None] = {}
    for name in dict.fromkeys(each.item for each in targets):
        if unasked(survey, name):
            own = [each for each in targets if each.item == name]
            options = {each.option: each.option for each in own}
            worded = not all(option.isdecimal() for option in options)
            if worded and all(sum(each.share for each in rows) < 1 - ROUNDING for rows in _sets(own)):
                raise InputError(f"The survey does not list the options of {name}, so give a target for every one.")
            items[name] = ItemDefinition(column=name, options=options) if worded else None
    return items


def resolved(targets: Sequence[Target], items: Sequence[Answers], variables: Sequence[Answers]) -> list[Target]:
    """The targets in the survey's own names and codes, from names in any letter case and from codes or labels."""
    known = {each.item.name.casefold(): each.item for each in (*variables, *items)}
    found = []
    for target in targets:
        item, (variable, _, value) = known[target.item.casefold()], target.group.partition("=")
        grouping = known.get(variable.strip().casefold())
        group = f"{grouping.name}={_code(grouping, value.strip(), target)}" if grouping else ""
        found.append(Target(item.name, _code(item, target.option, target), target.share, group))
    return found


def shifted(
    synthetic: Answers, targets: Sequence[Target], groups: Mapping[str, np.ndarray], weights: np.ndarray
) -> tuple[Answers, list[Target]]:
    """The answers that meet one item's targets, and the targets once their rounding is taken out."""
    item, rows = synthetic.item, np.flatnonzero(synthetic.valid)
    if not item.categorical:
        raise InputError(f"A target is impossible: {item.name} is a number, and targets are shares of options.")
    probabilities, weights, drawn = synthetic.values[rows], weights[rows], bool(synthetic.draws.any())
    targets = [each for rows in _sets(list(dict.fromkeys(targets))) for each in _unrounded(rows, item)]
    nobody = np.zeros(len(synthetic.valid), bool)
    members = np.column_stack([groups.get(each.group, nobody)[rows] for each in targets]).astype(float)
    options = np.array([list(item.options).index(each.option) for each in targets])
    possible = (probabilities > 0) | drawn
    faults = [
        f"{target} ({fault})"
        for target, member, option in zip(targets, members.T, options, strict=True)
        if (fault := _out_of_reach(target.share, possible, option, weights * member))
    ]
    _refuse(faults)
    shares = np.array([each.share for each in targets])
    new = meet(probabilities, weights, members, options, shares, slide if drawn else tilt)
    reached = weights @ (members * new[:, options]) / (weights @ members)
    if unmet := [each for each, share in zip(targets, reached, strict=True) if abs(share - each.share) > MET]:
        raise InputError(
            f"These targets are impossible together: {preview(unmet, 20)}. Drop one of them; a total need not agree "
            "with its groups' shares when the groups have other sizes in this survey."
        )
    return with_values(synthetic, rows, new), targets


def _code(item: Item, text: str, target: Target) -> str:
    if code(text) in item.options or not item.categorical:
        return code(text)
    matches = [option for option, label in item.options.items() if label.casefold() == text.casefold()]
    if len(matches) != 1:
        raise InputError(
            f"The target {target} is impossible: {item.name} has no option '{text}', only {preview(item.options, 12)}."
        )
    return matches[0]


def _sets(targets: Sequence[Target]) -> list[list[Target]]:
    sets: dict[tuple[str, str], list[Target]] = {}
    for each in targets:
        sets.setdefault((each.item.casefold(), each.group.casefold()), []).append(each)
    return list(sets.values())


def _unrounded(targets: list[Target], item: Item) -> list[Target]:
    """One group's targets for an item, made to add up to 1 if they cover every option or would pass it."""
    _refuse([f"{each} (a share is from 0 to 1, or ends in %)" for each in targets if not 0 <= each.share <= 1])
    options, total = [each.option for each in targets], sum(each.share for each in targets)
    _refuse([f"{each} (listed twice)" for each in targets if options.count(each.option) > 1])
    if len(targets) < len(item.options) and total <= 1:
        return targets
    if abs(total - 1) > ROUNDING:
        _refuse([f"{preview(targets, 20)} (they add up to {total:.1%})"])
    return [replace(each, share=each.share / total) for each in targets]


def _out_of_reach(share: float, possible: np.ndarray, option: int, weights: np.ndarray) -> str:
    if not weights.any():
        return "nobody there has a usable synthetic answer"
    most = np.average(possible[:, option], weights=weights)
    least = np.average(possible[:, option] & (possible.sum(axis=1) == 1), weights=weights)
    if least - MET <= share <= most + MET:
        return ""
    return f"the model's probabilities of exactly 0 and 1 allow only {least:.1%} to {most:.1%}"


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        raise InputError(f"These targets are impossible: {'; '.join(faults)}. Correct or drop them.")
