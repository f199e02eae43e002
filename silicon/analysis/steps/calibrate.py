"""Diagnose and repair synthetic answers, and get estimates that stay valid when the model is wrong."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import numpy as np

from silicon.analysis.calibrated import Calibrated
from silicon.analysis.inputs import in_order, new_result, read_both, reopen_survey, replicates_of
from silicon.analysis.state import Names, State, beside, names
from silicon.definitions import Schema, read_toml
from silicon.errors import InputError, preview, unknown
from silicon.evaluate.calibration.maps import Calibration, read_calibration
from silicon.evaluate.calibration.study import Study
from silicon.evaluate.calibration.subsample import answers_more, drawn_among, marked
from silicon.evaluate.calibration.table import long_table
from silicon.evaluate.calibration.targets import read_targets, resolved, target_items
from silicon.evaluate.calibration.views import blinded, unasked, with_unasked
from silicon.evaluate.comparison import same_options, subgroups
from silicon.evaluate.regression import Formula
from silicon.report import Result
from silicon.survey import ABSENT, Answers, Data, Design, Source, Survey, SurveyOptions
from silicon.survey.instrument import ItemDefinition
from silicon.survey.synthetic import human_answers
from silicon.survey.synthetic_runs import read_examples

MOST_REPEATS = 20_000


def calibrate(
    human: Data | Survey,
    synthetic: Data,
    *,
    sample: str | None = None,
    audit: int | None = None,
    targets: Data | None = None,
    calibration: str | os.PathLike[str] | Calibration | None = None,
    items: Names = None,
    by: Names = None,
    ordered: Names = None,
    regression: Names = None,
    source: str | None = None,
    repeats: int = 1000,
    margin: float = 0.05,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    report: bool = True,
    figures: Literal["svg", "pdf", "png"] = "svg",
    latex: bool = False,
    **options: Unpack[SurveyOptions],
) -> Calibrated:
    """Calibrate synthetic answers in one of four ways, and write the results to `out` if it is given.

    `sample` is the column that marks a human subsample; `audit` is the size of the subsamples to try on a full human
    file; `targets` is a table of published shares; `calibration` is one that `sample` fitted on another run.
    """
    if sum(way is not None for way in (sample, audit, targets, calibration)) != 1:
        raise InputError("Give exactly one of --sample, --audit, --targets and --calibration.")
    if not 2 <= repeats <= MOST_REPEATS or not 0 < margin < 0.5 or seed < 0:
        raise InputError(
            f"--repeats is from 2 to {MOST_REPEATS:,}, --margin is a share such as 0.03, and --seed is 0 or more."
        )
    if regression and sample is None:
        raise InputError("--regression goes with --sample, whose human answers correct it.")
    survey = reopen_survey(human, [synthetic], options)
    job = _Job(survey, synthetic, source, names(items), names(by), names(ordered))
    if sample is not None:
        result = _from_sample(job, sample, [regression] if isinstance(regression, str) else regression or [])
    elif targets is not None:
        result = _to_targets(job, targets)
    elif calibration is not None:
        result = _with_saved(
            job, calibration if isinstance(calibration, Calibration) else read_calibration(calibration)
        )
    elif audit is not None:
        job.read(job.survey).audit(audit, repeats, margin, seed)
        result = job.result(
            "How well a human subsample would do", mode="audit", n=audit, repeats=repeats, margin=margin
        )
    return result.save(out, report=report, figures=figures, latex=latex) if out else result


@dataclass
class _Job:
    survey: Survey
    data: Data
    condition: str | None
    items: list[str]
    by: list[str]
    ordered: list[str]
    notes: list[str] = field(default_factory=list)
    source: Source = field(init=False)
    design: Design = field(init=False)
    study: Study = field(init=False)
    seen: Survey = field(init=False)

    def read(self, seen: Survey, also: Sequence[str] = (), skip: str = "", sampled: np.ndarray | None = None) -> Study:
        """The study of the answers in `seen`. `also` are further variables that it uses."""
        self.seen, self.source = seen, self._one(read_both(seen, [self.data], self.items, {})[1])
        items, unusable = {}, []
        for human in human_answers(seen, [self.source]):
            both, name = same_options(human, [self.source]), human.item.name
            if human.item.kind != "numeric" and not (human.item.categorical and both["human"].item.options):
                unusable.append(name)
            elif name != skip:
                items[name] = self._scaled(both["human"]), self._scaled(both["synthetic"])
        if unusable:
            self.notes.append(f"Left out as free text, or for having no human answers to go by: {preview(unusable)}.")
        if not items:
            raise InputError(f"No item can be calibrated; name others with --items. {' '.join(self.notes)}")
        columns = {column for human, _ in items.values() for column in human.item.columns}
        weighted = self.survey if sampled is None else blinded(self.survey, sampled, columns)
        self.design = weighted.design([*filter(seen.find, items), *self.by, *also])
        replicates = replicates_of(self.design, self.survey)
        simulated = np.any([synthetic.reason != ABSENT for _, synthetic in items.values()], axis=0)
        if sampled is not None and drawn_among(simulated, sampled, replicates.weights):
            replicates = replace(replicates, weights=replicates.weights * simulated)
            self.notes.append("The subsample comes from those who were simulated, so they stand for the survey.")
        self.study = Study(items, [], replicates, seen.ids)
        self.study.by = self.variables(self.by)
        self.study.diagnose()
        return self.study

    def variables(self, wanted: Sequence[str]) -> list[Answers]:
        """Background variables are known for everybody; one that is also an item, only where its answers are seen."""
        return [self._scaled((self.seen if self.is_item(name) else self.survey)[name]) for name in wanted]

    def is_item(self, name: str) -> bool:
        return any(human.item.columns & self.seen[name].item.columns for human, _ in self.study.items.values())

    def result(self, title: str, label: str = "calibrated", also: Sequence[Answers] = (), **about: Any) -> Calibrated:
        study = self.study
        described = [each.item for each in (*also, *study.by, *(human for human, _ in study.items.values()))]
        base = new_result(study.out.table(), self.survey, [self.source], self.design, study.replicates, described)
        base.about["calibration"] = about | {"items": list(study.items), "of": study.groups[""].n}
        base.notes.extend(self.notes)
        table = long_table(study.calibrated, study.ids, label) if study.calibrated else None
        examples = read_examples(self.data)
        return Calibrated(base.estimates, base.variables, base.about, base.notes, examples, title, calibrated=table)

    def _scaled(self, answers: Answers) -> Answers:
        return in_order(answers, [self.survey.require(name) for name in self.ordered])

    def _one(self, sources: list[Source]) -> Source:
        known = [each.name for each in sources]
        if len(sources) > 1 and self.condition not in known:
            if self.condition:
                raise unknown(f"The synthetic answers have no source '{self.condition}'", self.condition, known)
            raise InputError(f"The synthetic answers hold several sources ({preview(known)}); pick one with --source.")
        return replace(sources[known.index(self.condition or "") if len(sources) > 1 else 0], name="synthetic")


def _from_sample(job: _Job, column: str, regressions: Sequence[str]) -> Calibrated:
    survey, sampled = job.survey, marked(job.survey, column)
    formulas = list(dict.fromkeys(Formula.parse(text, survey.require) for text in regressions))
    predictors = list(dict.fromkeys(name for formula in formulas for name in formula.predictors))
    study = job.read(blinded(survey, sampled), predictors, survey.table.require(column), sampled)
    if strays := [each.outcome for each in formulas if each.outcome not in study.items]:
        raise InputError(f"A regression's outcome must be one of the items ({preview(study.items)}), not {strays[0]}.")
    used = list(dict.fromkeys(map(survey.require, [*job.by, *predictors])))
    if asked := [name for name in used if job.is_item(name)]:
        job.notes.append(
            f"{preview(asked)} is also an item, so it is used for the subsample only, and the model adds nothing to "
            "the groups or regressions that need it. If it is known for everybody, leave it out of --items."
        )
    if (unweighted := int((sampled & ~study.groups[""].mask).sum())) > 0:
        job.notes.append(f"{unweighted:,} people in the subsample have a weight of zero and were left out.")
    told = [name for name in job.source.condition.get("given", []) if survey.find(name)]
    background = job.variables([name for name in dict.fromkeys([*used, *told]) if not job.is_item(name)])
    balanced = study.correct(
        sampled, background, formulas, dict(zip(predictors, job.variables(predictors), strict=True))
    )
    everybody = {name: human for name, (human, _) in study.items.items()}
    for name in filter(survey.find, study.items):
        try:
            everybody[name] = survey[name]
        except InputError as error:
            job.notes.append(f"The answers outside the subsample were not used to score the calibration: {error}")
    maps = study.recalibrate(sampled, everybody)
    if chosen := [name for name in study.items if answers_more(everybody[name].valid, sampled, study.groups[""])]:
        job.source.alerts.append(
            f"Far more of the subsample than of the others answered {preview(chosen)}. If it was drawn only from "
            "those who did, such as voters, the corrected estimates are biased; keep only those people in the file."
        )
    n = int((sampled & study.groups[""].mask).sum())
    result = job.result(
        "Estimates corrected with a human subsample",
        also=[*background, *job.variables(used)],
        mode="sample",
        n=n,
        balanced=balanced,
    )
    fitted_on = {
        "file": survey.table.name,
        "column": column,
        "subsample": n,
        "model": job.source.condition.get("model"),
    }
    return replace(result, calibration=Calibration(fitted_on=fitted_on, items=maps) if maps else None)


def _to_targets(job: _Job, data: Data) -> Calibrated:
    wanted = {name.casefold() for name in job.items}
    targets = [each for each in read_targets(data) if not wanted or each.item.casefold() in wanted]
    if absent := wanted - {each.item.casefold() for each in targets}:
        raise InputError(f"There are no targets for {preview(sorted(absent))}; leave that out of --items.")
    job.survey = with_unasked(job.survey, target_items(targets, job.survey))
    job.items = list(dict.fromkeys(job.survey.require(each.item) for each in targets))
    variables = list(dict.fromkeys(each.group.partition("=")[0].strip() for each in targets if each.group))
    study, groups = job.read(job.survey, variables), job.survey.answers(variables)
    study.meet(resolved(targets, [human for human, _ in study.items.values()], groups), subgroups(groups))
    return job.result("Synthetic answers calibrated to published shares", also=groups, mode="targets")


def _with_saved(job: _Job, saved: Calibration) -> Calibrated:
    by_case = {name.casefold(): name for name in saved.items}
    if absent := [name for name in job.items if name.casefold() not in by_case]:
        raise unknown(f"The calibration has no item '{absent[0]}'", absent[0], saved.items)
    maps = {name: saved.items[name] for name in [by_case[each.casefold()] for each in job.items] or saved.items}
    shared = {"kind", "options", "scale", "limits"}
    blank = [name for name in maps if unasked(job.survey, name)]
    job.survey = with_unasked(
        job.survey, {name: ItemDefinition(column=name, **maps[name].model_dump(include=shared)) for name in blank}
    )
    maps = {job.survey.require(name): each for name, each in maps.items()}
    offered = job.items or job._one(read_both(job.survey, [job.data], [], {})[1]).answers
    job.items = [name for name in maps if name.casefold() in map(str.casefold, offered)]
    if not job.items:
        raise InputError(f"These synthetic answers have none of the calibration's items ({preview(saved.items)}).")
    study = job.read(job.survey)
    held_out = np.ones(len(job.survey), bool)
    with suppress(InputError):  # a survey that still has the subsample's column may hold the people of the fit
        held_out = ~marked(job.survey, str(saved.fitted_on.get("column")))
    study.transfer(maps, held_out)
    for name, (human, _) in study.items.items():
        labels = {code: (old, human.item.options.get(code, code)) for code, old in maps[name].options.items()}
        if changed := [f"'{a}' is now '{b}'" for code, (a, b) in labels.items() if len({code, a, b}) == 3]:
            job.notes.append(f"Options of {name} are matched by code, and their labels differ: {preview(changed)}.")
    title = "A saved calibration applied to another run (unvalidated)"
    return job.result(title, "calibrated (unvalidated)", mode="saved", fitted_on=saved.fitted_on)


class Settings(Schema):
    synthetic: str | None = None  # a run folder or a table, in place of what earlier steps made
    sample: str | None = None
    audit: int | None = None
    targets: str | None = None
    calibration: str | None = None
    items: list[str] = []
    by: list[str] = []
    ordered: list[str] = []
    regression: list[str] = []
    source: str | None = None
    repeats: int = 1000
    margin: float = 0.05
    seed: int = 0


def perform(settings: Settings, state: State) -> None:
    if state.dry_run:
        return
    made = [state.file.parent / settings.synthetic] if settings.synthetic else state.synthetic
    if len(made) != 1:
        raise InputError(f"[calibrate] in {state.file} needs one [simulate] before it, or a `synthetic` file.")
    files: dict[str, Any] = {name: beside(state.file, getattr(settings, name)) for name in ("targets", "calibration")}
    result = calibrate(state.survey, made[0], **(settings.model_dump(exclude={"synthetic"}) | files))
    if "compare" not in read_toml(state.file):
        result.save_answers(state.out)
        state.results.append(result)
        return
    # Both have `human` rows, from different people, so they cannot share a table.
    result.save(state.out / "calibration")
    note = "The calibration has a report of its own: calibration/report.html."
    state.results.append(Result(result.estimates[:0], {}, {}, [note]))
