"""Compare synthetic answers to open questions with the humans': by their words, and through blind judges."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from silicon.analysis.inputs import new_result, replicates_of
from silicon.analysis.judging import Code, Judges
from silicon.analysis.reading import Reading, users_file
from silicon.analysis.state import State
from silicon.definitions import Schema, invalid
from silicon.errors import InputError, preview
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.text.corpus import Corpus
from silicon.evaluate.text.counts import words
from silicon.evaluate.text.ratings import add_ratings
from silicon.evaluate.text.vocabulary import add_vocabulary
from silicon.report.blocks import shown
from silicon.stats.replicates import Replicates
from silicon.survey import ABSENT, Answers, Source, read_sources, read_survey
from silicon.survey.instrument import Names
from silicon.survey.lists import entries
from silicon.survey.missing import missing_reasons
from silicon.survey.sheets import COLUMNS
from silicon.survey.synthetic_runs import read_examples
from silicon.survey.table import factorize
from silicon.survey.words import loose

LEAST_LIFT = 0.05  # over chance, for a judge to be of use


class Published(Schema):
    """Texts that were made elsewhere, in a file with a row per respondent."""

    file: str
    name: str
    columns: dict[str, Names]  # item -> its column, or a column for each entry of a list
    optional: bool = False  # go on without them if the file is not there


class Settings(Schema):
    items: list[str] = Field(min_length=1)
    by: list[str] = []
    published: Published | None = None
    codes: dict[str, Code] = {}  # what the judges are asked
    judge: Reading | None = None


def perform(settings: Settings, state: State) -> None:
    survey, notes = state.survey, list[str]()
    humans, by = survey.answers(settings.items), survey.answers(settings.by)
    truths = {name: survey[code.truth] for name, code in settings.codes.items() if code.truth}
    _check(settings, state, humans, by, truths)
    sources = [] if state.dry_run or not state.synthetic else read_sources(state.synthetic, survey, settings.items)
    if published := settings.published:
        if published.optional and not users_file(state, published.file).exists():
            notes.append(f"To compare the texts of {published.name} too, run this in the folder with {published.file}.")
        else:
            sources.append(_published(published, state))
    if not sources and not state.synthetic:
        raise invalid(state.file, state.key, "it needs a [simulate] before it, or `published` texts")
    if published and [*(each.name for each in sources), "human"].count(published.name) > 1:
        raise invalid(state.file, (*state.key, "published", "name"), "another source has that name; choose another")
    used = [each.item for each in [*humans, *by, *truths.values()]]
    design = survey.design(item.name for item in used)
    replicates, out = replicates_of(design, survey), Estimates()
    written = {
        name: {source: _texts(out, source, each, human.item.entries, replicates) for source, each in answers.items()}
        for human in humans
        for name in [human.item.name]
        for answers in [{"human": human} | {each.name: each.answers[name] for each in sources if name in each.answers}]
    }
    corpus = Corpus.of(written, replicates)
    judges = Judges(state, corpus, settings.codes)
    if state.dry_run:
        if settings.judge:  # the texts that are yet to be written will need as many calls as the humans'
            unwritten = len(state.synthetic) + (len(state.study.conditions) - 1 if state.study else 0)
            judges.by_model(settings.judge, 1 + unwritten / (1 + len(sources)))
        return
    if not any(corpus.pairs()):
        raise InputError("No respondent has both a human and a usable synthetic text; see the statuses in answers.csv.")

    add_vocabulary(out, corpus, by, survey.ids)
    by_raters = judges.by_raters(settings.judge or Reading()) if settings.codes else None
    by_model = judges.by_model(settings.judge) if settings.judge else None
    for ratings in filter(None, [by_model, by_raters]):
        add_ratings(out, corpus, ratings, truths, by)
    result = new_result(out.table(), survey, sources, design, replicates, [*used, *judges.items])
    result.about["texts"] = {
        "items": list(dict.fromkeys(corpus.items)),
        "sources": list(dict.fromkeys(source for source, *_ in corpus.pairs())),
        "by": [each.item.name for each in by],
        "entries": max(each.item.entries or 0 for each in humans),
        "codes": {name: code.criterion for name, code in settings.codes.items()},
        "judges": judges.about,
    }
    result.about["alerts"] += [
        f"The ratings ({row.term}) are little or no better than chance on the human texts ({result.label(row.item2)}: "
        f"{shown(row.estimate, 'points')} points). Such a judge may miss real differences between sources."
        for row in result.rows("judge_lift")
        if not (row.conf_low > 0 and row.estimate > LEAST_LIFT)
    ]
    examples = [*(each for data in state.synthetic for each in read_examples(data)), *judges.examples]
    state.results.append(replace(result, notes=[*result.notes, *notes, *judges.notes], examples=examples))


def _check(
    settings: Settings, state: State, humans: list[Answers], by: list[Answers], truths: dict[str, Answers]
) -> None:
    def refuse(problem: str, *key: str) -> InputError:
        return invalid(state.file, (*state.key, *key), problem)

    if wrong := [each.item.name for each in humans if each.item.kind != "text"]:
        raise refuse(f'{preview(wrong)} must be free text; give it kind = "text" in an instrument', "items")
    if wrong := [each.item.name for each in by if not (each.item.categorical and each.item.options)]:
        raise refuse(f"{preview(wrong)} has no groups; give it `bins` in an instrument", "by")
    if settings.judge and not settings.codes:
        raise refuse("a judge needs `codes`, the questions to answer about each text", "judge")
    taken = {"id", *COLUMNS, *(each.item.name.casefold() for each in [*humans, *by, *truths.values()])}
    for name, code in settings.codes.items():
        if name.casefold() in taken:
            raise refuse("a variable or a column of the sheet has that name; choose another", "codes", name)
        if name in truths and not _same_codes(truths[name].item.options, code.options):
            raise refuse(f"{code.truth} must have the same codes as the `options`", "codes", name, "truth")


def _same_codes(first: dict[str, str], second: dict[str, str]) -> bool:
    """The wording may differ, but a label that both have must stand for the same code."""
    codes = {loose(label): code for code, label in first.items()}
    return set(first) == set(second) and all(codes.get(loose(label), code) == code for code, label in second.items())


def _published(settings: Published, state: State) -> Source:
    survey = state.survey
    other = read_survey(users_file(state, settings.file), id=survey.id_name, unweighted=True)
    place = {person: row for row, person in enumerate(other.ids)}
    rows = np.array([place.get(person, -1) for person in survey.ids])
    if not survey.id_name or (rows < 0).all():
        raise InputError(f"{other.table.name} and {survey.table.name} share no ids; name their column with --id.")
    answers = {}
    for name, columns in settings.columns.items():
        cells = [  # without what would be a missing answer in the humans' file, such as R's NA
            np.where(each.codes.isin(missing_reasons(each)), "", np.asarray(each.codes))[rows]
            for each in other.table.read(columns)
        ]
        texts = factorize(["\n".join(filter(None, own)) for own in zip(*cells, strict=True)])
        reasons = np.where(rows < 0, ABSENT, np.where(texts == "", "empty", "")).astype(object)
        answers[survey.require(name)] = Answers.from_codes(survey[name].item, texts, reasons)
    strays = len(other) - int((rows >= 0).sum())
    notes = [f"{strays:,} rows of {other.table.name} match no respondent."] * bool(strays)
    return Source(settings.name, answers, notes=notes)


def _texts(out: Estimates, source: str, answers: Answers, most: int | None, replicates: Replicates) -> np.ndarray:
    """Each respondent's first text, or "" where it has no word. Adds the share who have none, and why."""
    texts = (", ".join(entries(text)[:most]) if most else text for text in answers.codes())
    kept = np.array([text if words(text) else "" for text in texts], dtype=object)
    reasons = np.where(answers.valid & (kept == ""), "empty", answers.reason)
    out.unusable(source, reasons, replicates.domain(reasons != ABSENT), answers.item.name)
    return kept
