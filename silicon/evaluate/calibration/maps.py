"""A recalibration: the map from a model's answers to the humans', fitted, applied, saved and read back."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from silicon.definitions import Schema, validate
from silicon.errors import InputError, existing, preview
from silicon.evaluate.calibration.estimands import measure
from silicon.evaluate.calibration.subsample import shortfall
from silicon.stats.calibration import fit_confusion, fit_line, fit_scaling, scaled
from silicon.stats.replicates import seeded_order
from silicon.survey import Answers
from silicon.survey.answers import Kind

CALIBRATION_FORMAT = 1
FOLDS = 10
Method = Literal["scaling", "confusion", "line"]
_FITTED_ON = {"scaling": "probabilities", "confusion": "single drawn answers", "line": "numbers"}


class Map(Schema):
    method: Method
    kind: Kind
    options: dict[str, str]
    scale: tuple[str, ...]
    limits: tuple[float, float] | None
    span: tuple[float, float] | None = None  # of the human numbers, which a calibrated one stays within
    n: int  # human answers that it was fitted on
    parameters: list[list[float]]  # intercepts and slopes, or the confusion matrix, in the order of `options`


class Calibration(Schema):
    """The content of calibration.json."""

    format: int = CALIBRATION_FORMAT
    fitted_on: dict[str, Any] = {}  # the survey and the model, for the record
    items: dict[str, Map]


def read_calibration(file: str | os.PathLike[str]) -> Calibration:
    path = existing(file)
    path = existing(path / "calibration.json") if path.is_dir() else path
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > CALIBRATION_FORMAT
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a calibration; name the calibration.json that --sample wrote.") from None
    if newer:
        raise InputError(f"{path} was made by a newer silicon; upgrade to read it.")
    calibration = validate(Calibration, content, path)
    for name, saved in calibration.items.items():
        width = 1 if saved.method == "line" else len(saved.options)
        whole = [len(row) for row in saved.parameters] == [width] * (width if saved.method == "confusion" else 2)
        if not whole or not np.isfinite(saved.parameters).all():
            raise InputError(f"In {path}, the parameters of '{name}' are damaged; fit the calibration again.")
    return calibration


def method_for(synthetic: Answers) -> Method:
    if not synthetic.item.categorical:
        return "line"
    return "confusion" if synthetic.draws.max() == 1 else "scaling"


def obstacle(human: Answers, rows: np.ndarray) -> str:
    """Why no map can be fitted on these rows, or ""."""
    values = measure(human).values[rows]
    return shortfall(len(rows), bool((values != values[:1]).any()))


def fit_map(human: Answers, synthetic: Answers, weights: np.ndarray, rows: np.ndarray) -> Map:
    """The map fitted on these rows, each of which has both answers."""
    method, item = method_for(synthetic), human.item
    fits: dict[str, Callable[..., np.ndarray]] = {"scaling": fit_scaling, "confusion": fit_confusion, "line": fit_line}
    truth = human.values[rows] if item.categorical else human.values[rows, 0]
    given = _probabilities(synthetic, rows) if item.categorical else np.nanmean(synthetic.values[rows], axis=1)
    parameters = fits[method](given, truth, weights[rows]).tolist()
    described: dict[str, Any] = {name: getattr(item, name) for name in ("kind", "options", "scale", "limits")}
    span = None if item.categorical else (truth.min(), truth.max())
    return Map(method=method, span=span, n=len(rows), parameters=parameters, **described)


def mapped(fitted: Map, synthetic: Answers, rows: np.ndarray) -> np.ndarray:
    """The calibrated values of these rows, each of which has a usable answer."""
    parameters = np.array(fitted.parameters)
    if fitted.method == "line":
        line = parameters[0] + parameters[1] * np.nanmean(synthetic.values[rows], axis=1, keepdims=True)
        return line.clip(*fitted.span or (-np.inf, np.inf))
    given = _probabilities(synthetic, rows)
    return given @ parameters if fitted.method == "confusion" else scaled(given, parameters)


def applied(fitted: Map, synthetic: Answers) -> Answers:
    """Everybody's calibrated answers. An unusable answer stays unusable."""
    rows = np.flatnonzero(synthetic.valid)
    return with_values(synthetic, rows, mapped(fitted, synthetic, rows))


def cross_fitted(
    human: Answers, synthetic: Answers, weights: np.ndarray, rows: np.ndarray, ids: np.ndarray
) -> tuple[Map, Answers, Answers]:
    """The map, everybody's calibrated answers, and the subsample's own marginal as a prediction for everybody.

    Those in `rows` get theirs from the other folds, so that nobody's prediction has seen their own answer.
    """
    fitted, truth = fit_map(human, synthetic, weights, rows), measure(human).values
    calibrated, usable = applied(fitted, synthetic), np.flatnonzero(synthetic.valid)
    marginal = with_values(synthetic, usable, np.average(truth[rows], axis=0, weights=weights[rows])[None])
    dealt = rows[seeded_order(ids[rows])]
    for fold in np.array_split(dealt, FOLDS):
        others = np.setdiff1d(rows, fold)
        calibrated.values[fold] = mapped(fit_map(human, synthetic, weights, others), synthetic, fold)
        marginal.values[fold] = np.average(truth[others], axis=0, weights=weights[others])
    return fitted, calibrated, marginal


def transferred(saved: Map, synthetic: Answers) -> Answers:
    """A saved map's answers for another run, whose options may stand in another order."""
    item, method = synthetic.item, method_for(synthetic)
    if synthetic.valid.any() and method != saved.method:
        raise InputError(
            f"The calibration of {item.name} was fitted on {_FITTED_ON[saved.method]}, but these answers are "
            f"{_FITTED_ON[method]}; ask the model in the same way, or leave it out of --items."
        )
    if not item.categorical:
        return applied(saved, synthetic)
    used = {code: column for code, column in zip(item.options, synthetic.values.T, strict=True) if column.any()}
    if strays := [code for code in used if code not in saved.options]:
        raise InputError(
            f"The calibration of {item.name} does not know the options {preview(strays)}; "
            "recode them as in the run that it was fitted on, or leave it out of --items."
        )
    values = np.column_stack([used.get(code, np.zeros(len(synthetic.values))) for code in saved.options])
    answers = applied(saved, replace(synthetic, item=replace(item, options=saved.options), values=values))
    return answers.widened(
        replace(item, options=item.options | {c: w for c, w in saved.options.items() if c not in item.options})
    )


def with_values(synthetic: Answers, rows: np.ndarray, values: np.ndarray) -> Answers:
    """Answers with these probabilities or numbers, and the synthetic ones' reasons where there are none."""
    categorical = synthetic.item.categorical
    full = np.full((len(synthetic.values), values.shape[1]), 0.0 if categorical else np.nan, order="F")
    full[rows] = values
    return Answers(synthetic.item, full, synthetic.reason, synthetic.valid * int(not categorical))


def _probabilities(synthetic: Answers, rows: np.ndarray) -> np.ndarray:
    """Shares of several draws get half a draw per option, since an option never drawn is not impossible."""
    values, draws = synthetic.values[rows], synthetic.draws[rows, None]
    return (values * draws + 0.5) / (draws + values.shape[1] / 2) if synthetic.draws.max() > 1 else values
