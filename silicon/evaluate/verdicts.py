"""Close, off or unclear, for each item and criterion. There is no overall score, so one cannot hide another."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from silicon.errors import InputError, unknown
from silicon.evaluate.estimates import FEWEST, Estimate, Estimates
from silicon.evaluate.marginals import Gaps
from silicon.stats.intervals import critical
from silicon.stats.replicates import ratio
from silicon.survey import Item

SMALL_GROUP = 50


@dataclass(frozen=True)
class Margins:
    """How large a gap may be and still count as close."""

    levels: float = 0.05  # in a share
    means: float = 0.1  # in human standard deviations, for numbers
    spread: float = 1.25  # the ratio of standard deviations, and its inverse
    subgroups: float = 2.0  # times the margin for levels or means
    associations: float = 0.05
    individuals: float = 0.01

    @classmethod
    def parse(cls, given: str | Mapping[str, float] | None) -> "Margins":
        """From a mapping, or from text such as "levels=0.03,spread=1.5"."""
        pairs = [part.partition("=")[::2] for part in given.split(",")] if isinstance(given, str) else given or {}
        limits = {"levels": (0, 1), "spread": (1, np.inf), "associations": (0, 1), "individuals": (0, 1)}
        known, margins = [each.name for each in fields(cls)], {}
        for name, value in dict(pairs).items():
            if (name := name.strip().lower()) not in known:
                raise unknown(f"There is no margin called '{name}'", name, known)
            low, high = limits.get(name, (0, np.inf))
            if not str(value).strip().replace(".", "", 1).isdecimal() or not low < float(value) < high:
                span = f"above {low}" if high == np.inf else f"between {low} and {high}"
                raise InputError(f"The margin for {name} must be a number {span}, as in {name}={getattr(cls, name)}.")
            margins[name] = float(value)
        return cls(**margins)


@dataclass(frozen=True)
class Judge:
    """Writes one source's verdicts on one item, as rows whose `term` is the criterion and whose `note` is the word."""

    out: Estimates
    margins: Margins
    source: str
    item: Item
    doubt: str = ""  # a reason why nothing can be called close

    def doubting(self, unmatched: float) -> "Judge":
        """The values that matched nothing were left out, and may be real answers, such as a third candidate."""
        doubt = f"{unmatched:.0%} of the synthetic answers match no option"
        return replace(self, doubt=doubt) if unmatched > self.margins.levels else self

    def marginals(self, gaps: dict[str, Gaps]) -> None:
        """Levels, spread and subgroups, from the gaps in each group. The group "" is everybody."""
        margin = self.margins.levels if self.item.categorical else self.margins.means
        if (unit := gaps[""].human_sd) is not None:
            gaps = {group: replace(each, values=ratio(each.values, unit[:, None])) for group, each in gaps.items()}
        self._worst("levels", {"": gaps[""]}, margin)
        if spread := gaps[""].sd_ratio:
            self._rule("spread", spread, 1 / self.margins.spread, self.margins.spread)
        else:
            self.skip("spread", "the options have no order")
        if groups := {group: each for group, each in gaps.items() if group and each.domain.n >= SMALL_GROUP}:
            self._worst("subgroups", groups, margin * self.margins.subgroups)
        else:
            self.skip(
                "subgroups",
                f"no group has {SMALL_GROUP} respondents" if len(gaps) > 1 else "no other variable is in --by",
            )

    def associations(self, gap: Estimate | None) -> None:
        if gap:
            self._rule("associations", gap, -np.inf, self.margins.associations)
        else:
            self.skip("associations", "no other variable to relate it to")

    def individuals(self, gap: Estimate, versus: str, attribute: str) -> None:
        self._rule("individuals", gap, -np.inf, self.margins.individuals, versus=versus, item2=attribute)

    def skip(self, criterion: str, reason: str, n: int = 0) -> None:
        self.out.put(
            self.source, "verdict", np.nan, n, item=self.item.name, term=criterion, note=f"not judged: {reason}"
        )

    def _worst(self, criterion: str, groups: dict[str, Gaps], margin: float) -> None:
        """The largest gap, with an interval that holds for all of them at once."""
        options = list(self.item.options) if self.item.categorical else [""]
        tests = len(groups) * (1 if len(options) == 2 else len(options))  # two shares are one gap
        sizes, reaches = [], []
        for gaps in groups.values():
            domain = gaps.domain
            # Where nobody differs the replicates do not vary, though a few in the population may (the rule of three).
            least = 1.5 / max(domain.effective_n, 1) if self.item.categorical else 0
            sizes.append(np.abs(gaps.values[0]))
            reaches.append(critical(domain.df, tests) * np.maximum(domain.replicates.std_error(gaps.values), least))
        size, reach = np.array(sizes), np.nan_to_num(reaches, nan=np.inf)
        if np.isnan(size).all():
            return self.skip(criterion, "the gap is undefined")
        group, option = np.unravel_index(np.nanargmax(size.round(12)), size.shape)
        low, high = (
            max(np.nanmax(size - reach), 0),
            min(np.nanmax(size + reach), 1 if self.item.categorical else np.inf),
        )
        name = list(groups)[group]
        worst = Estimate(size[group, option], np.nan, low, high if high < np.inf else np.nan, groups[name].domain.n)
        return self._rule(criterion, worst, -np.inf, margin, group=name, option=options[option])

    def _rule(self, criterion: str, found: Estimate, least: float, most: float, **key: str) -> None:
        if found.n < FEWEST:
            return self.skip(criterion, f"fewer than {FEWEST} respondents", found.n)
        if np.isnan(found.estimate):
            return self.skip(criterion, "the statistic is undefined", found.n)
        inside, outside = least <= found.low and found.high <= most, found.low > most or found.high < least
        if inside and self.doubt:
            return self.skip(criterion, self.doubt, found.n)
        word = "close" if inside else "off" if outside else "unclear"
        columns = {"std_error": found.std_error, "conf_low": found.low, "conf_high": found.high}
        where = {"item": self.item.name, "term": criterion, "note": word, **key}
        return self.out.put(self.source, "verdict", found.estimate, found.n, **columns, **where)
