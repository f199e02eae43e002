"""Everything that `silicon compare` estimates: which statistic, for which source, on whose rows."""

import pandas as pd

from silicon.evaluate.comparison import Comparison
from silicon.evaluate.estimates import Estimates
from silicon.evaluate.fidelity.levels import add_coverage, add_levels, add_unvalidated
from silicon.evaluate.fidelity.people import add_people
from silicon.evaluate.fidelity.relations import REGRESSION, add_relations
from silicon.evaluate.regression import add_regression


def estimate(study: Comparison) -> pd.DataFrame:
    out, fitted = Estimates(), {}
    for name in study.items:
        add_coverage(out, study, name)
        if name not in study.validated:
            add_unvalidated(out, study, name)
            continue
        add_levels(out, study, name)
        if study.paired and (regression := add_people(out, study, name).answers.get(REGRESSION)):
            fitted[name] = regression
    add_relations(out, study, fitted)
    for formula in study.formulas:
        add_regression(out, formula, study.items[formula.outcome], study.predictors, study.cases)
    return out.table()
