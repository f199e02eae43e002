"""With everybody's answers known, how each method does when all but a random few are hidden."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from silicon.evaluate.calibration.estimands import Estimand, estimands, measure
from silicon.evaluate.calibration.gains import ALONE, HELD_OUT, losses
from silicon.evaluate.calibration.maps import applied, fit_map, obstacle, with_values
from silicon.evaluate.calibration.subsample import FEWEST
from silicon.evaluate.estimates import Estimates
from silicon.stats.correction import doubted, subsampling_error
from silicon.stats.replicates import Domain, ratio, seeded_order
from silicon.survey import Answers

REFITS = 200  # subsamples on which a recalibration is fitted too, which is the slow part
MARGINS = (0.02, 0.03, 0.04, 0.05, 0.075, 0.1)
SIZES = (100, 150, 200, 300, 400, 600, 800, 1000, 1500, 2000, 3000, 5000, 10000)
BATCH = 50_000  # sampled rows corrected at once
Z = ndtri(0.975)


def draw_subsamples(everybody: Domain, ids: np.ndarray, n: int, repeats: int, seed: int) -> np.ndarray:
    """A row of respondents per subsample, drawn in the order of the ids so that the file's order does not matter."""
    rows, random = everybody.rows[seeded_order(ids[everybody.rows])], np.random.default_rng(seed)
    return np.array([random.choice(rows, n, replace=False) for _ in range(repeats)])


def add_audit(
    out: Estimates, human: Answers, synthetic: Answers, groups: Mapping[str, Domain], draws: np.ndarray, margin: float
) -> None:
    wanted = estimands(human, synthetic)
    repaired = _refit(out, human, synthetic, wanted, groups, draws[:REFITS])
    for estimand in wanted:
        for name, domain in groups.items():
            answered = domain.replicates.domain(domain.mask & estimand.human.valid)
            truth = answered.means(estimand.human.values)
            keys = [{"item": estimand.item, "group": name, "option": option} for option in estimand.options]
            for key, values in zip(keys, truth.T, strict=True):
                also: dict[str, Any] = key | {"proportion": estimand.metric == "share", "bounds": estimand.limits}
                out.add("human", f"{estimand.metric}_all", values, answered, **also)
            tried = try_subsamples(estimand, domain, draws)
            tried["calibrated"] = np.array(repaired[estimand.metric, name]).reshape(-1, 1, len(keys)).swapaxes(0, 1)
            tried["synthetic"] = _raw(estimand, domain)
            for source, found in tried.items():
                _add_record(out, source, found, truth[0], answered.n, keys, len(draws))
            if not name and tried["human"].shape[1]:
                errors = {source: tried[source][0] - truth[0] for source in ("human", "corrected")}
                _add_plan(out, estimand, answered, domain.n, truth, errors, draws.shape[1], margin)


def try_subsamples(estimand: Estimand, domain: Domain, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Per source, the estimates, standard errors and bounds of the subsamples that give an estimate."""
    predictors, weights = estimand.predictors(domain), domain.replicates.weights * domain.mask
    members = domain.mask[draws]
    draws = np.take_along_axis(draws, np.argsort(~members, axis=1), axis=1)[:, : max(members.sum(axis=1).max(), 1)]
    found: dict[str, list[np.ndarray]] = {"corrected": [], "human": []}
    for rows in np.array_split(draws, min(1 + draws.size // BATCH, len(draws))):
        fit = estimand.estimate(rows, weights[rows], predictors)
        n, size = domain.mask[rows].sum(axis=1, keepdims=True), fit.size[:, None]
        alone = subsampling_error(fit.correction.before, n, max(domain.n, 1))
        corrected = doubted(subsampling_error(fit.correction.after, n, max(domain.n, 1)), alone, size)
        for source, value, error in ("human", fit.alone, alone), ("corrected", fit.corrected, corrected):
            believed = ratio(size, 1 - n / max(domain.n, 1)) * np.nan_to_num(ratio(alone, error), nan=1) ** 2
            columns = [value, error, *estimand.bounds(value, error, size - 1, believed)]
            found[source].append(np.array(columns)[:, (fit.n >= FEWEST) & fit.varies])
    return {source: np.concatenate(parts, axis=1) for source, parts in found.items()}


def _raw(estimand: Estimand, domain: Domain) -> np.ndarray:
    """The synthetic answers at face value, which are the same whatever the subsample."""
    usable = domain.replicates.domain(domain.mask & estimand.synthetic.valid)
    values = usable.means(estimand.synthetic.values)
    error = domain.replicates.std_error(values)
    bounds = estimand.bounds(values[0], error, np.array(max(usable.df, 1)), np.array(max(usable.n, 1)))
    return np.array([values[0], error, *bounds])[:, None]


def _add_record(
    out: Estimates, source: str, found: np.ndarray, truth: np.ndarray, n: int, keys: Sequence[dict[str, str]], of: int
) -> None:
    tries = found.shape[1]
    note = f"over {tries:,} subsamples" if source != "synthetic" else "uses no subsample"
    figures = {"bias": found[0] - truth, "rmse": (found[0] - truth) ** 2}
    if source != "calibrated":
        figures |= {"mean_std_error": found[1], "coverage": (found[2] <= truth + 1e-9) & (truth - 1e-9 <= found[3])}
    for metric, values in figures.items():
        for key, column in zip(keys, values.T, strict=True):
            if not tries or np.isnan(found[0] - truth).all():
                out.put(source, metric, np.nan, n, note="no subsample had enough different answers", **key)
            elif metric == "rmse":
                out.put(source, metric, np.sqrt(column.mean()), n, note=note, **key)
            else:
                error = column.std(ddof=1) / np.sqrt(tries) if tries > 1 else np.nan
                out.put(source, metric, column.mean(), n, std_error=error, note=note, **key)
    if source == "corrected":
        for key in keys:
            out.put(source, "no_estimate", 1 - tries / of, n, **key)


def _refit(
    out: Estimates,
    human: Answers,
    synthetic: Answers,
    wanted: Sequence[Estimand],
    groups: Mapping[str, Domain],
    draws: np.ndarray,
) -> dict[tuple[str, str], list[np.ndarray]]:
    """Recalibrate on each subsample. Adds the held-out losses, and gives the calibrated answers' estimates."""
    human, synthetic = (
        replace(each, values=np.asfortranarray(each.values)) for each in (human, synthetic)
    )  # for speed
    weights, paired = groups[""].replicates.weights, human.valid & synthetic.valid
    repaired: dict[tuple[str, str], list[np.ndarray]] = {(each.metric, name): [] for each in wanted for name in groups}
    scores: dict[tuple[str, str], list[float]] = {}
    in_group, truth = np.array([weights * domain.mask for domain in groups.values()]), measure(human).values
    for rows in draws:
        held = weights * paired
        held[rows] = 0
        if obstacle(human, rows[paired[rows]]) or not held.any():
            continue
        calibrated = applied(fit_map(human, synthetic, weights, rows[paired[rows]]), synthetic)
        own = np.average(truth[rows], axis=0, weights=weights[rows] * human.valid[rows])
        alone = with_values(synthetic, synthetic.valid, own[None])
        for source, answers in {"synthetic": synthetic, "calibrated": calibrated, ALONE: alone}.items():
            for metric, loss in losses(human, answers, (held / held.sum()).dot).items():
                scores.setdefault((source, metric), []).append(float(loss))
        for estimand in wanted:
            values = measure(calibrated, estimand.metric)
            means = ratio(in_group @ values.values, (in_group @ values.valid)[:, None])
            for name, mean in zip(groups, means, strict=True):
                repaired[estimand.metric, name].append(mean)
    n = round(float((paired & (weights > 0)).sum() - paired[draws].sum(axis=1).mean()))
    for (source, metric), each in scores.items():
        note = f"mean over {len(each):,} subsamples"
        out.put(source, metric, float(np.mean(each)), n, item=human.item.name, term=HELD_OUT, note=note)
    return repaired


def _add_plan(
    out: Estimates,
    estimand: Estimand,
    answered: Domain,
    of: int,
    truth: np.ndarray,
    errors: Mapping[str, np.ndarray],
    n: int,
    margin: float,
) -> None:
    """The margin of error at other sizes, for the option that needs most interviews.

    The subsampling variance goes as 1/n − 1/N, and the survey's own is added to it.
    """
    per_interview = {source: (each**2).mean(axis=0) / (1 / n - 1 / of) for source, each in errors.items()}
    worst = int(per_interview["human"].round(12).argmax())
    floor = answered.replicates.std_error(truth)[worst] ** 2
    # A margin of 5 points is a tenth of the standard deviation of an even split, so a mean's margin is in those units.
    unit = (
        1 if estimand.metric == "share" else 2 * np.sqrt(answered.means(estimand.human.values**2)[0] - truth[0] ** 2)[0]
    )
    key = {"item": estimand.item, "option": estimand.options[worst]}
    for source, variances in per_interview.items():
        for size in sorted({*(each for each in SIZES if each < of), n, of}):
            reach = Z * np.sqrt(floor + variances[worst] * (1 / size - 1 / of))
            out.put(source, "margin_of_error", reach, answered.n, term=str(size), **key)
        for each in sorted({*MARGINS, margin}):
            room = (each * unit / Z) ** 2 - floor
            needed = max(np.ceil(1 / (room / variances[worst] + 1 / of)), FEWEST) if room > 0 else np.nan
            note = "" if room > 0 else "the whole survey's own margin is wider"
            term = f"{each:g}" if estimand.metric == "share" else f"{2 * each:g} sd"
            out.put(source, "interviews_needed", needed, answered.n, term=term, note=note, **key)
