"""One pass over a study and its store: what is there, what it cost, and what is still to ask."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from silicon.models import Reply, Request
from silicon.models.hosted import HostedModel
from silicon.simulation.answers import Outcome, hearing, outcome_of
from silicon.simulation.plan import Call, Condition, Study
from silicon.simulation.store import Store, keying

EXAMPLES = 6  # prompts that the report shows, or one for each condition
CHARACTERS_PER_TOKEN = 4  # of English


@dataclass
class Tally:
    """A condition's calls. One that several answers share counts once, for the first condition that needs it."""

    condition: Condition
    most_examples: int = EXAMPLES
    statuses: Counter[str] = field(default_factory=Counter)  # of answers
    gaps: Counter[str] = field(default_factory=Counter)  # item -> answers that are missing
    examples: dict[str, dict[str, str]] = field(default_factory=dict)
    scored: int = 0
    mass: float = 0.0
    capped: int = 0  # usable answers in which an option that the service did not list counts as 0
    first: float = float("inf")
    last: float = 0.0

    stored: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = None
    dearest: float = 0.0
    served: Counter[str] = field(default_factory=Counter)

    missing: set[bytes] = field(default_factory=set)
    probes: dict[bool, Request] = field(default_factory=dict)  # the first missing call that scores, and that writes
    expected_in: int = 0
    expected_out: int = 0

    def count(self, study: Study, store: Store, seen: set[bytes]) -> Iterator[tuple[Call, Outcome]]:
        """Each call with its outcome, counted on the way. `seen` holds the keys to count no more."""
        key_of = keying(self.condition.model)
        for call in study.calls(self.condition, hearing(self.condition.model, store)):
            key = key_of(call.request)
            reply, time = store.get(key) or (None, 0.0)
            outcome = outcome_of(call, reply)
            self.statuses[outcome.status] += 1
            if reply:
                self._answered(call, reply, outcome, time)
            else:
                self.gaps[call.question.item.name] += 1
            if key not in seen:
                seen.add(key)
                self._stored(reply) if reply else self._needed(key, call)
            yield call, outcome

    def expected_cost(self) -> float | None:
        """Of the missing calls; None where the price is not known."""
        model, calls = self.condition.model, len(self.missing)
        if not calls or not isinstance(model, HostedModel) or model.free:
            return 0.0
        return model.price and calls * model.price(self.expected_in // calls, -(-self.expected_out // calls), 0, 0)

    def describe(self) -> dict[str, Any]:
        """The condition's entry in the manifest."""
        model = self.condition.model
        sent = {"sent": model.dialect.describe()} if isinstance(model, HostedModel) else {}
        return (
            self.condition.describe()
            | sent
            | {
                "statuses": dict(self.statuses),
                "missing": dict(self.gaps),
                "calls": self.stored,
                "tokens": {"input": self.tokens_in, "output": self.tokens_out},
                "cost": None if self.cost is None else round(self.cost, 8),
                "mean_mass": self.mass / self.scored if self.scored else None,
                "capped": self.capped,
                "served": dict(self.served),
                "dates": [date(self.first), date(self.last)] if self.last else [],
            }
        )

    def _answered(self, call: Call, reply: Reply, outcome: Outcome, time: float) -> None:
        self.first, self.last = min(self.first, time), max(self.last, time)
        if outcome.mass is not None:
            self.scored += 1
            self.mass += outcome.mass
            self.capped += reply.unlisted is not None and outcome.status == "ok"
        if len(self.examples) < self.most_examples and (item := call.question.item).name not in self.examples:
            labels = [item.options[option] for option in call.question.spellings]
            scores = "\n".join(f"{mass:6.1%}  {label}" for label, mass in zip(labels, reply.mass or [], strict=False))
            prompt = readable(self.condition.model.show(call.request))
            example = {
                "source": self.condition.name,
                "item": item.name,
                "prompt": prompt,
                "reply": scores or reply.text,
            }
            self.examples[item.name] = example

    def _stored(self, reply: Reply) -> None:
        self.stored += 1
        self.tokens_in += reply.input_tokens
        self.tokens_out += reply.output_tokens
        if reply.cost is not None:
            self.cost, self.dearest = (self.cost or 0.0) + reply.cost, max(self.dearest, reply.cost)
        if reply.served:
            self.served[reply.served] += 1

    def _needed(self, key: bytes, call: Call) -> None:
        request = call.request
        self.missing.add(key)
        if not call.waits:
            self.probes.setdefault(bool(request.options), request)
        characters = len(request.text) + sum(len(content) for _, content in request.messages)
        self.expected_in += characters // CHARACTERS_PER_TOKEN + 5 * len(request.messages)
        self.expected_out += 2 if request.max_tokens <= 16 else request.max_tokens


def readable(shown: dict[str, Any]) -> str:
    """What a model's `show` gives, as one text."""
    return shown.get("prompt") or "\n\n".join(f"[{each['role']}]\n{each['content']}" for each in shown["messages"])


def date(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
