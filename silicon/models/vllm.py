"""Exact option probabilities from vLLM, which scores any token that it is asked about."""

import math
from typing import Any

from silicon.models.base import Reply, Request, exclusive
from silicon.models.connection import Connection
from silicon.models.wire import prompt_fields

Tokens = tuple[int, ...]
CONTEXT = "Answer:"  # many tokenizers spell a word differently at the very start of a text


def naming(options: list[set[Tokens]], chat: bool) -> dict[str, Any]:
    """The fields that have a call list these one-token spellings instead of the likeliest tokens."""
    ids = sorted({tail[0] for tails in options for tail in tails if len(tail) == 1})
    return {"logprob_token_ids": ids, "top_logprobs" if chat else "logprobs": min(len(ids), 20)}


class Scorer:
    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model
        self._known: dict[str, Tokens] = {}

    async def spell(self, request: Request) -> list[set[Tokens]]:
        """The tokens of each option's spellings."""
        return [{await self._spelling(way) for way in ways} for ways in request.options]

    async def score_words(self, request: Request, options: list[set[Tokens]], headers: dict[str, str]) -> Reply:
        """Have the server echo the prompt with each spelling after it. This bypasses its prefix cache."""
        thinking = {"chat_template_kwargs": {"enable_thinking": False}} if request.messages else {}
        prompt = await self._tokenize(prompt_fields(request) | thinking)
        tails = sorted({tail for tails in options for tail in tails})
        body = {"model": self._model, "prompt": [[*prompt, *tail] for tail in tails]}
        echoed = await self._connection.call(
            "completions", body | {"echo": True, "logprobs": 1, "max_tokens": 0}, headers
        )
        logprobs = {tails[each["index"]]: each["logprobs"]["token_logprobs"] for each in echoed["choices"]}
        own = exclusive({tail: math.exp(sum(logprobs[tail][len(prompt) :][: len(tail)])) for tail in tails})
        return Reply(
            mass=[sum(own[tail] for tail in tails) for tails in options],
            input_tokens=(echoed.get("usage") or {}).get("prompt_tokens") or 0,
            served=echoed.get("model") or "",
        )

    async def _spelling(self, way: str) -> Tokens:
        context = CONTEXT if way.startswith(" ") else f"{CONTEXT}\n"
        before, joined = await self._text(context), await self._text(context + way)
        return joined[len(before) :] if joined[: len(before)] == before else await self._text(way)

    async def _text(self, text: str) -> Tokens:
        if text not in self._known:
            self._known[text] = await self._tokenize({"prompt": text, "add_special_tokens": False})
        return self._known[text]

    async def _tokenize(self, fields: dict[str, Any]) -> Tokens:
        return tuple((await self._connection.call("/tokenize", {"model": self._model, **fields}))["tokens"])
