"""Judge synthetic answers against the humans'."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, Unpack, cast

import pandas as pd

from silicon.analysis.state import State, names
from silicon.definitions import Schema
from silicon.errors import InputError, preview, unknown
from silicon.evaluate.comparison import Comparison, same_options
from silicon.evaluate.regression import Formula
from silicon.evaluate.unpaired import end_to_end
from silicon.evaluate.verdicts import Margins
from silicon.report import Result, Variable
from silicon.stats.replicates import Replicates, jackknife, supplied
from silicon.survey import Answers, Data, Design, Item, Source, Survey, SurveyOptions, read_sources, read_survey
from silicon.survey.answers import code_order, number
from silicon.survey.items import MOST_POINTS
from silicon.survey.synthetic import human_answers, read_manifest
from silicon.survey.synthetic_runs import read_examples

Names = str | Sequence[str] | None


def compare(
    human: Data | Survey,
    *synthetic: Data,
    items: Names = None,
    by: Names = None,
    given: Names = None,
    ordered: Names = None,
    without: Names = None,
    complete_cases: bool = False,
    unpaired: bool = False,
    regression: Names = None,
    margins: str | Mapping[str, float] | None = None,
    bins: int = 5,
    out: str | os.PathLike[str] | None = None,
    report: bool = True,
    figures: Literal["svg", "pdf", "png"] = "svg",
    latex: bool = False,
    **options: Unpack[SurveyOptions],
) -> Result:
    """Compare run folders or tables of answers with the survey, and write the results to `out` if it is given."""
    limits = Margins.parse(margins)
    if bins < 0 or bins == 1:
        raise InputError("--bins must be 2 or more, or 0 to keep every value of a number apart.")
    if unpaired and (regression or given):
        raise InputError("--regression and --given need the same respondents on both sides; drop them or --unpaired.")
    wanted = names(items) + (names(by) if unpaired and items else [])
    survey, sources = read_both(human, synthetic, wanted, options, paired=not unpaired)
    scaled = [survey.require(name) for name in names(ordered)]

    def read(variables: Sequence[str]) -> list[Answers]:
        return [in_order(each, scaled) for each in survey.answers(dict.fromkeys(map(survey.require, variables)))]

    asked = [in_order(each, scaled, sources) for each in human_answers(survey, sources)]
    humans = [each for each in asked if each.item.kind != "text"]
    if not humans:
        raise InputError("These answers are all free text, which `compare` cannot judge.")
    told = None if unpaired else _told(survey, sources, names(given))
    groups, attributes = read(names(by)), read([name for each in (told or {}).values() for name in each])
    formulas = _formulas(regression, survey, humans)
    predictors = read([name for formula in formulas for name in formula.predictors])
    used = [each.item for each in [*predictors, *attributes, *groups, *humans]]
    design = survey.design(item.name for item in used if survey.find(item.name))
    replicates = replicates_of(design, survey)
    study = Comparison(
        humans, sources, replicates, survey.ids, groups, attributes, told, limits, complete_cases, bins=bins,
        without=_left_out(names(without), survey, humans),
        formulas=formulas, predictors={each.item.name: each for each in predictors},
    )  # fmt: skip
    if unpaired:
        _check_groups(sources, groups)
        study = end_to_end(study)
    estimates = study.estimates()

    used += [answers["human"].item for answers in study.items.values()]
    result = new_result(estimates, survey, sources, design, replicates, used)
    result.about.update(
        given=[each.answers.item.name for each in study.attributes],
        given_known=told is not None,
        by=[each.item.name for each in groups],
        items=list(study.items),
        unvalidated=[name for name in study.items if name not in study.validated],
        compared=[source.name for source in sources],
        complete_cases=complete_cases,
        paired=not unpaired,
        margins=asdict(limits),
        bins=bins,
    )
    if told is None and not unpaired and len(study.attributes) > 1:
        result.notes.append(
            "Nothing records what the model was told, so the baselines and the associations use the other compared "
            "variables and those in --by. Name what it was told with --given."
        )
    if texts := [each.item.name for each in asked if each.item.kind == "text"]:
        result.notes.append(f"Free text is not compared here: {preview(texts)}.")
    if not study.validated:
        result = replace(result, title="Synthetic answers that no human answers validate")
    result.examples.extend(example for data in synthetic for example in read_examples(data))
    return result.save(out, report=report, figures=figures, latex=latex) if out else result


def read_both(
    human: Data | Survey, synthetic: Sequence[Data], items: Sequence[str], options: SurveyOptions, paired: bool = True
) -> tuple[Survey, list[Source]]:
    """The survey, and the sources lined up with it."""
    if not synthetic:
        raise InputError("Name at least one run folder or table of synthetic answers.")
    survey = reopen_survey(human, synthetic if paired else [], options)
    return survey, read_sources(synthetic, survey, items, paired)


def reopen_survey(human: Data | Survey, synthetic: Sequence[Data], options: SurveyOptions) -> Survey:
    """The survey, read as the runs read it unless the options say otherwise."""
    chosen: dict[str, Any] = {name: value for name, value in options.items() if value}
    runs = [manifest["data"] for manifest in map(read_manifest, synthetic) if manifest]
    for run in runs[:1]:
        recorded = {"id": run["id"]} | (run.get("options") or {})
        weighting = {"weight", "strata", "psu", "replicate_weights", "replicate_type"}
        # The user's choice of design replaces the run's where the two could not stand together.
        dropped = weighting if chosen.get("unweighted") else {"unweighted"} if weighting & set(chosen) else set()
        known = set(SurveyOptions.__annotations__) - dropped
        chosen = {name: value for name, value in recorded.items() if value and name in known} | chosen
    return read_survey(human, **cast(SurveyOptions, chosen))


def replicates_of(design: Design, survey: Survey) -> Replicates:
    """The file's own replicate weights where the user named them, and otherwise a jackknife."""
    if design.replicate_weights is not None:
        return supplied(design.weights, design.replicate_weights, design.replicate_type or "")
    return jackknife(design.weights, survey.ids, design.strata, design.psus, design.absent_psus)


def new_result(
    estimates: pd.DataFrame,
    survey: Survey,
    sources: Sequence[Source],
    design: Design,
    replicates: Replicates,
    items: Sequence[Item],
) -> Result:
    """Estimates with all that a report needs to say about where they came from."""
    notes = [note for source in sources for note in source.notes]
    if "weight" not in design.variables:
        advice = "" if survey.options.get("unweighted") else " If the survey has a weight, name it with --weight."
        notes.append(f"The estimates are unweighted.{advice}")
    if lonely := replicates.lonely_strata:
        notes.append(
            f"Stratum {preview(lonely, 10)} has one PSU, which is set against the whole sample: this errs wide."
        )
    everybody = replicates.domain(design.weights > 0)
    sizes = {"df": everybody.df, "weighted": everybody.n, "effective_n": everybody.effective_n}
    about = {
        "data": survey.describe(),
        "design": design.variables | {"variance": replicates.method} | sizes,
        "sources": {
            source.name: source.condition | {key: source.manifest.get(key) for key in ("date", "respondents")}
            for source in sources
        },
        "alerts": list(dict.fromkeys(alert for source in sources for alert in source.alerts)),
    }
    variables = {
        item.name: Variable(item.label or item.name, item.question, item.kind, item.options, item.scale)
        for item in items
    }
    return Result(estimates, variables, about, list(dict.fromkeys(notes)))


def _told(survey: Survey, sources: Sequence[Source], given: list[str]) -> dict[str, list[str]] | None:
    """What each source's model was told about a respondent. None where neither the user nor a run says."""
    if not given and not any("given" in source.condition for source in sources):
        return None
    return {each.name: [survey.require(name) for name in given or each.condition.get("given", [])] for each in sources}


def in_order(answers: Answers, scaled: Sequence[str], sources: Sequence[Source] = ()) -> Answers:
    """The answers with their codes as the scale, if the user says that they are in order."""
    item = answers.item
    if item.name not in scaled or item.kind != "nominal":
        return answers
    if words := [code for code in item.options if number(code) is None]:
        raise InputError(f"{item.name} has words for codes ({preview(words)}); give their order in an instrument.")
    options = same_options(answers, sources)["human"].item.options
    if not item.coded and options and all(code.removeprefix("-").isdecimal() for code in options):
        points = range(min(map(int, options)), max(map(int, options)) + 1)  # with those that nobody chose
        options = {str(point): str(point) for point in points} if len(points) <= MOST_POINTS else options
    item = replace(item, kind="ordered", options=options, scale=tuple(sorted(options, key=code_order)))
    return replace(answers.widened(item), item=item)


def _formulas(texts: Names, survey: Survey, humans: Sequence[Answers]) -> list[Formula]:
    formulas = [Formula.parse(text, survey.require) for text in ([texts] if isinstance(texts, str) else texts or [])]
    compared = [each.item.name for each in humans if each.valid.any()]
    if strays := [each.outcome for each in formulas if each.outcome not in compared]:
        raise InputError(f"A regression's outcome must be a compared item ({preview(compared)}), not {strays[0]}.")
    return list(dict.fromkeys(formulas))


def _left_out(pairs: Sequence[str], survey: Survey, humans: Sequence[Answers]) -> dict[str, str]:
    options = {each.item.name: each.item.options for each in humans if each.item.categorical}
    chosen = {}
    for name, _, code in (map(str.strip, pair.partition("=")) for pair in pairs):
        if code not in (known := options.get(survey.require(name), {})):
            raise unknown(f"--without takes ITEM=CODE, and the compared {name} has no code '{code}'", code, known)
        chosen[survey.require(name)] = code
    return chosen


def _check_groups(sources: Sequence[Source], groups: Sequence[Answers]) -> None:
    for source in sources:
        if lacking := [each.item.name for each in groups if each.item.name not in source.answers]:
            raise InputError(f"With --unpaired, '{source.name}' needs its own column for {preview(lacking)}; add it.")


class Settings(Schema):
    items: list[str] = []
    by: list[str] = []
    given: list[str] = []
    ordered: list[str] = []
    without: list[str] = []
    complete_cases: bool = False
    regression: list[str] = []
    margins: dict[str, float] = {}
    bins: int = 5


def perform(settings: Settings, state: State) -> None:
    if not state.dry_run:
        state.results.append(compare(state.survey, *state.synthetic, **settings.model_dump()))
