"""What a run may spend."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from rich.console import Console
from rich.prompt import Confirm

from silicon.errors import InputError, RunError
from silicon.models import Request
from silicon.models.hosted import HostedModel
from silicon.models.prices import BATCH_DISCOUNT
from silicon.simulation.tally import Tally

ASK_ABOVE = 5.0  # dollars


@dataclass(frozen=True)
class Terms:
    """The user's say on how calls are paid for."""

    yes: bool = False
    max_cost: float | None = None
    batch: bool = False

    def __post_init__(self) -> None:
        if self.max_cost is not None and not self.max_cost >= 0:
            raise InputError("--max-cost is a number of dollars, 0 or more.")

    def expected_cost(self, tallies: Sequence[Tally]) -> float | None:
        costs = [tally.expected_cost() for tally in tallies]
        return None if None in costs else sum(filter(None, costs)) * (BATCH_DISCOUNT if self.batch else 1)

    def approve(self, tallies: Sequence[Tally]) -> None:
        """Return only if the missing calls may be made."""
        costs = [tally.expected_cost() for tally in tallies]
        if self.max_cost is not None and None in costs:
            name = tallies[costs.index(None)].condition.model.identity["name"]
            raise InputError(f"--max-cost needs a price, and none is known for '{name}'; give it with --price IN,OUT.")
        cost = self.expected_cost([tally for tally, cost in zip(tallies, costs, strict=True) if cost]) or 0
        if self.yes or self.max_cost is not None or cost <= ASK_ABOVE:
            return
        offer = f"This run makes {sum(tally.missing for tally in tallies):,} calls for about {dollars(cost)}"
        console = Console(stderr=True)
        if not (console.is_jupyter or (sys.stdin and sys.stdin.isatty() and console.is_terminal)):
            raise InputError(f"{offer}; go ahead with --yes, or set a limit with --max-cost.")
        if not Confirm.ask(f"{offer}. Go ahead?", console=console, default=False):
            raise RunError("No call was made.")


class Budget:
    """A hard limit: a call starts only if it fits beside those under way, were each to cost the most that it can."""

    def __init__(self, limit: float | None, tallies: Sequence[Tally], held: float) -> None:
        self.limit, self.held = math.inf if limit is None else limit, held
        self.spent = sum(tally.cost or 0 for tally in tallies)
        self._holds: dict[Request, float] = {}
        self._dearest = max(tally.dearest for tally in tallies)  # should a service bill more than seems possible

    def rounds(self, model: HostedModel, requests: Iterable[Request]) -> Iterator[Iterator[Request]]:
        """The requests in runs that fit. Each run must be over before the next is taken, which frees its holds."""
        waiting = iter(requests)
        unfit = [next(waiting, None)]

        def fitting(first: Request) -> Iterator[Request]:
            for request in chain([first], waiting):
                if not self._hold(model, request):
                    unfit.append(request)
                    return
                yield request

        while unfit and (first := unfit.pop()):
            if not self._fits(self._most(model, first)):
                raise self.reached()
            yield fitting(first)
            self.held -= sum(self._holds.values())
            self._holds.clear()

    def _hold(self, model: HostedModel, request: Request) -> bool:
        if self.limit < math.inf:
            most = self._most(model, request)
            if not self._fits(most):
                return False
            self._holds[request] = most
            self.held += most
        return True

    def pay(self, request: Request, cost: float | None) -> None:
        self.spent += cost or 0
        self._dearest = max(self._dearest, cost or 0)
        if self._holds:
            self.held -= self._holds.pop(request, 0)

    def reserve(self, model: HostedModel, request: Request) -> bool:
        """Set money aside for a call that is paid for later, in a batch."""
        fits = self._fits(most := self._most(model, request) * BATCH_DISCOUNT)
        self.held += most * fits
        return fits

    def reached(self) -> RunError:
        return RunError(
            f"The next call could take the run past --max-cost {dollars(self.limit)} "
            f"({dollars(self.spent)} is spent); raise it to go on."
        )

    def _most(self, model: HostedModel, request: Request) -> float:
        return max(model.most_cost(request), self._dearest) if model.price else 0.0

    def _fits(self, cost: float) -> bool:
        return not cost or self.spent + self.held + cost <= self.limit


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.{1 - math.floor(math.log10(amount))}f}"
