"""A model behind an HTTP service."""

import hashlib
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from silicon.errors import InputError, RunError, unknown
from silicon.models import providers
from silicon.models.base import Deliver, Reply, Request
from silicon.models.connection import Connection
from silicon.models.failures import Failure
from silicon.models.prices import Price, list_price, stated_price
from silicon.models.vllm import Scorer, naming
from silicon.models.wire import Dialect, prompt_fields, read_reply

EMPTY_TRIES = 4
FAILURES_IN_A_ROW = 25
_SERVERS = {"llamacpp": "llamacpp", "vllm": "vllm", "library": "ollama"}  # by the owner that each gives its models


class HostedModel:
    def __init__(
        self,
        provider: str,
        name: str,
        base_url: str | None = None,
        concurrency: int | None = None,
        chat: bool = True,
        price: str | Sequence[float] | None = None,
    ) -> None:
        self.provider, self.name, self.chat = providers.PROVIDERS[provider], name, chat
        if not chat and not self.provider.completions:
            raise InputError(f"'{provider}' serves only chat models; --base-model needs local, vllm or llamacpp.")
        self.address = providers.address(provider, base_url)
        self.scores_words = provider == "vllm"
        self.named = {"provider": provider, "name": name, "address": self.address}
        self.identity: dict[str, Any] = dict(self.named)
        self.dialect = Dialect(provider, name)
        self.served: list[str] = []  # what the service has called the model, in this run folder
        self.failures: Counter[str] = Counter()  # why calls are left missing
        self._concurrency, self._stated_price = concurrency, None if price is None else stated_price(price)
        self._unseen = ""  # why the server's weights could not be looked up
        self._probed, self._failed_in_a_row = False, 0

    @cached_property
    def connection(self) -> Connection:
        headers = providers.credentials(self.provider, self.address)
        return Connection(self.address, headers, self._concurrency or self.provider.concurrency)

    @cached_property
    def price(self) -> Price | None:
        seller = self.dialect.provider.prices
        return self._stated_price or (None if seller is None else list_price(seller, self.name, self.address))

    @property
    def free(self) -> bool:
        return self.dialect.provider.prices is None and not self._stated_price

    def show(self, request: Request) -> dict[str, Any]:
        return dict(islice(prompt_fields(request).items(), 1))

    def facts(self) -> dict[str, Any]:
        """What is known of the model beyond its name, for `recall`."""
        return vars(self.dialect) | {"revision": self.identity.get("revision"), "served": self.served}

    def recall(self, facts: dict[str, Any], look: bool = True) -> None:
        """Take up what an earlier run learned, unless the user's own server now has other weights under the name.

        A server that is down changes nothing, so stored replies can be read again without it.
        """
        seen = self._look() if look and not self.provider.home else {}
        facts = facts if seen.items() <= facts.items() else seen
        self.dialect.server, self.served = facts.get("server", self.dialect.server), list(facts.get("served", []))
        self.dialect.changes |= facts.get("changes", {})
        self.identity = self.named | ({"revision": facts["revision"]} if facts.get("revision") else {})

    def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        """A call that cannot be made is left out, and counted in `failures`."""
        if self._unseen:
            raise RunError(f"There is no answer from {self.address} ({self._unseen}); is the server running?")
        workers = self.connection.most
        waiting = iter(requests) if self.dialect.provider.slots else leaders_first(requests, workers)

        async def work() -> None:
            for request in waiting:
                if reply := await self._ask(request):
                    deliver(request, reply)

        self.connection.run(work, workers)

    def read(self, request: Request, body: dict[str, Any], discount: float = 1.0) -> Reply:
        """A successful response as a reply, with its cost."""
        try:
            reply, usage = read_reply(request, body)
        except (AttributeError, LookupError, TypeError):
            raise RunError(f"{self.address} does not reply in OpenAI's format; check --base-url.") from None
        cost = usage.get("cost") if self.dialect.server == "openrouter" else None
        if cost is None and self.price:
            cached = usage.get("prompt_tokens_details") or {}
            read, written = cached.get("cached_tokens") or 0, cached.get("cache_write_tokens") or 0
            counted = self.price(reply.input_tokens, reply.output_tokens, read, written)
            cost = (counted if reply.input_tokens else self.most_cost(request)) * discount
        reply.cost = cost
        return reply

    def most_cost(self, request: Request) -> float:
        """The most that a call can cost: a token is at least a byte, and the template adds a few to each message."""
        tokens = len(request.text.encode()) + sum(len(content.encode()) + 8 for _, content in request.messages)
        return self.price(tokens, request.max_tokens, 0, 0) if self.price else 0.0

    async def _ask(self, request: Request) -> Reply | None:
        answered = self.connection.answered
        try:
            reply = await self._call(request)
            for _ in range(EMPTY_TRIES - 1):
                if reply.text or reply.mass is not None or reply.finish != "stop":
                    break
                paid, reply = reply.cost, await self._call(request)
                reply.cost = paid + (reply.cost or 0) if paid else reply.cost
        except Failure as failure:
            if failure.kind == "filtered":
                return Reply(failure.message, "refusal")
            await self._give_up(failure, silent=self.connection.answered == answered)
            return None
        if not self._probed:
            self._judge_first(reply)
        self._failed_in_a_row = 0
        if reply.served and reply.served not in self.served:
            self.served.append(reply.served)
        return reply

    async def _call(self, request: Request) -> Reply:
        exact = self.dialect.server == "vllm" and request.options
        options, headers = await self._scorer.spell(request) if exact else [], self._replica(request)
        if exact and any(len(way.strip()) > 1 for ways in request.options for way in ways):
            return await self._scorer.score_words(request, options, headers)
        while True:
            body = self.dialect.body(request)
            if not exact and len(request.options) > self.dialect.top_logprobs:
                raise RunError(
                    f"An item has {len(request.options)} options, but this model lists only its "
                    f"{self.dialect.top_logprobs} likeliest tokens; use --method sample or --method stated."
                )
            sent = body | naming(options, bool(request.messages)) if exact else body
            try:
                return self.read(request, await self.connection.call(self.dialect.path(request), sent, headers))
            except Failure as failure:
                if failure.kind in ("invalid", "absent"):
                    self.dialect.adapt(body, failure)
                if failure.kind not in ("invalid", "absent") or self.dialect.body(request) == body:
                    raise

    def _judge_first(self, reply: Reply) -> None:
        """The first reply is the probe. If it shows that the run cannot work, it is not kept."""
        if reply.finish == "reasoning":
            raise RunError(
                "This model spends its tokens on reasoning before it answers; use --method sample with "
                "--max-tokens 2000 or so, or choose a model whose reasoning can be turned off."
            )
        now, *before = (name.partition(" via ")[0] for name in [reply.served, *self.served])
        if now and before and now not in before:
            raise RunError(
                f"'{self.name}' is now {now}, but this folder holds replies from {before[0]}; "
                "to keep them apart, give a new --out."
            )
        self._probed = True

    async def _give_up(self, failure: Failure, silent: bool) -> None:
        """Leave the call missing, or stop the run if the other calls would fare no better."""
        said = f"({failure.message})"
        if failure.kind == "billing":
            raise RunError(f"The account is out of credit or over its spending limit {said}.")
        if failure.kind == "access":
            variable = providers.key_variable(self.provider, self.address)
            raise RunError(f"The service refused the key {said}; check {variable}.")
        if failure.kind == "absent":
            listed: list[dict[str, Any]] = []
            with suppress(Failure):
                listed = (await self.connection.call("models", tries=1)).get("data") or []
            names = {each["id"] for each in listed} - {self.name}
            raise unknown(f"{self.address} has no model '{self.name}' {said}", self.name, names)
        if failure.kind == "too long":
            self.failures["The prompt is longer than the model's context; shorten it, or give the server more."] += 1
            return
        self._failed_in_a_row += 1
        hopeless = not (self._probed or self.served) if failure.kind == "invalid" else silent
        if hopeless or self._failed_in_a_row >= FAILURES_IN_A_ROW:
            raise RunError(f"Calls to {self.address} fail {said}.")
        self.failures[f"Some calls failed {said}."] += 1

    def _look(self) -> dict[str, Any]:
        """Which server this is and which weights it has loaded, where it is one that says."""
        seen: dict[str, Any] = {}

        async def look() -> None:
            listed: list[dict[str, Any]] = (await self.connection.call("models", tries=2)).get("data") or []
            names = (self.name, f"{self.name}:latest")
            entry = next((each for each in listed if each.get("id") in names), listed[0] if len(listed) == 1 else {})
            server = _SERVERS.get(entry.get("owned_by", ""))
            if server == "ollama" and self.chat:
                tags = (await self.connection.call("/api/tags", tries=2))["models"]
                weights = next((each["digest"][:12] for each in tags if each["name"] in names), None)
                seen.update(server=server, revision=weights)
            elif server == "llamacpp":  # it ignores the name that a call gives
                about = await self.connection.call("/props", tries=2)
                meta = entry.get("meta") or {}
                marks = json.dumps([meta.get("size"), meta.get("n_params"), about.get("chat_template")]).encode()
                file = re.split(r"[/\\]", about.get("model_path") or entry["id"])[-1]
                seen.update(server=server, revision=f"{file} {hashlib.sha256(marks).hexdigest()[:8]}")
            elif server == "vllm":
                seen.update(server=server, revision=entry.get("root"))

        try:
            self.connection.run(look)
        except Failure as failure:
            if failure.kind == "transient" and self.provider.prices is None:
                self._unseen = failure.message
        return seen

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.connection, self.name)

    @cached_property
    def _ranks(self) -> int:
        ranks = os.environ.get("SILICON_VLLM_RANKS", "0") if self.dialect.server == "vllm" else "0"
        if not ranks.isdecimal():
            raise InputError("SILICON_VLLM_RANKS must be a whole number: the server's --data-parallel-size.")
        return int(ranks)

    def _replica(self, request: Request) -> dict[str, str]:
        """Each of vLLM's data-parallel ranks has a cache of its own, so a person's calls all go to one."""
        if not self._ranks or not request.shared:
            return {}
        return {"X-data-parallel-rank": str(zlib.crc32(request.ending[: request.shared].encode()) % self._ranks)}


def leaders_first(requests: Iterable[Request], people: int) -> Iterator[Request]:
    """The first call of each of a few people, then their others, which find the backstory in the server's cache."""
    followers: list[Request] = []
    leaders, previous = 0, None
    for request in requests:
        prefix = request.ending[: request.shared]
        follows, previous = bool(prefix) and prefix == previous, prefix
        if (leaders >= people and not follows) or len(followers) >= 4096:
            yield from followers
            followers, leaders = [], 0
        if follows:
            followers.append(request)
        else:
            leaders += 1
            yield request
    yield from followers
