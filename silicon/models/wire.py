"""The one request builder and the one reply parser for OpenAI's protocol, with Ollama's own form of it."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from typing import Any

from silicon.errors import RunError
from silicon.models.base import Reply, Request
from silicon.models.failures import Failure
from silicon.models.providers import PROVIDERS, Provider

NO_LOGPROBS = "This model gives no option probabilities (logprobs); use --method sample or --method stated."
CACHED_FROM = 3000  # characters; OpenAI caches nothing under 1,024 tokens
PLACEHOLDER = -9999  # a logprob this low stands for no measurement
_OPTIONAL = ("reasoning_effort", "prompt_cache_options", "chat_template_kwargs", "seed", "top_p", "stop")


@dataclass
class Dialect:
    """How one model is spoken to: its provider's facts, as amended by what the model turns down."""

    server: str
    model: str
    changes: dict[str, Any] = field(default_factory=dict)  # a field -> its new name or value, or None to leave it out

    def __post_init__(self) -> None:
        if self.server in ("openai", "azure") and re.match(r"(chat)?gpt-[34]", self.model):
            self.changes["reasoning_effort"] = None

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.server]

    @property
    def top_logprobs(self) -> int:
        return self.changes.get("top_logprobs", self.provider.top_logprobs)

    def describe(self) -> dict[str, Any]:
        """For the manifest: the fields that go with every call. None stands for one that the model refuses."""
        return self.provider.fields | {"top_logprobs": self.top_logprobs} | self.changes

    def path(self, request: Request) -> str:
        return "/api/chat" if self.server == "ollama" else "chat/completions" if request.messages else "completions"

    def body(self, request: Request) -> dict[str, Any]:
        provider = self.provider
        limit = provider.scoring_tokens if request.options else request.max_tokens
        if "max_tokens" in self.changes:
            limit = max(limit, 16)
        body = {"model": self.model, **prompt_fields(request), **provider.fields, "temperature": request.temperature}
        body[self.changes.get("max_tokens", provider.token_limit)] = limit
        if request.options and request.messages:
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        elif request.options:
            body["logprobs"] = self.top_logprobs
        elif request.seed is not None and provider.seeds:
            body["seed"] = request.seed
        if request.stop and not request.messages:
            body["stop"] = list(request.stop)
        if len(request.ending) > CACHED_FROM and self._pays_to_cache:
            _mark_shared_prefix(body, request)
        for name, change in self.changes.items():
            if change is None and (name != "temperature" or request.temperature == 1):
                body.pop(name, None)
        return _for_ollama(body) if self.server == "ollama" else body

    def adapt(self, body: dict[str, Any], failure: Failure) -> None:
        """Learn from a rejected body: change a field where that is harmless, or stop with advice."""

        def blamed(name: str) -> bool:
            named = failure.field.partition(".")[0]
            return name in body and (named == name if named else bool(re.search(rf"\b{name}\b", failure.message)))

        if blamed("top_logprobs") and body["top_logprobs"] > 5:
            self.changes["top_logprobs"] = 5
        elif blamed("max_tokens") and "max_completion_tokens" in failure.message:
            self.changes["max_tokens"] = "max_completion_tokens"
        elif optional := next(filter(blamed, _OPTIONAL), None):
            self.changes[optional] = None
        elif blamed("temperature") and body["temperature"] == 1:
            self.changes["temperature"] = None
        elif "logprobs" in body and re.search("logprobs|requested parameters", failure.field + failure.message, re.I):
            raise RunError(f"{NO_LOGPROBS} The service said {failure.message}.")
        elif blamed("temperature"):
            raise RunError(f"This model takes no --temperature; leave it out. The service said {failure.message}.")
        elif "chat template" in failure.message:
            raise RunError(f"This model cannot chat; add --base-model. The service said {failure.message}.")

    @property
    def _pays_to_cache(self) -> bool:
        version = re.match(r"gpt-(\d(\.\d)?)", self.model)
        recent = version is not None and float(version[1]) >= 5.6
        return recent and self.server == "openai" and "prompt_cache_options" not in self.changes


def prompt_fields(request: Request) -> dict[str, Any]:
    if not request.messages:
        return {"prompt": request.text}
    messages = [{"role": role, "content": content} for role, content in request.messages]
    if not request.text:
        return {"messages": messages}
    begun = {"role": "assistant", "content": request.text}
    return {"messages": [*messages, begun], "continue_final_message": True, "add_generation_prompt": False}


def read_reply(request: Request, body: dict[str, Any]) -> tuple[Reply, dict[str, Any]]:
    """The reply in a successful response, and its usage in OpenAI's terms."""
    body = body if "choices" in body else _from_ollama(body)
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = choice.get("message") or {"content": choice.get("text")}
    text, finish = message.get("content") or "", choice.get("finish_reason") or "stop"
    if not isinstance(text, str):
        text = "".join(part.get("text", "") for part in text)
    scores: dict[str, Any] = {}
    if message.get("refusal") or finish == "content_filter":
        text, finish = text or message.get("refusal") or "", "refusal"
    elif request.options and (top := _first_token(choice.get("logprobs") or {})):
        scores = _option_scores(request, top)
    elif not text and finish == "length" and _reasoned(message, usage):
        finish = "reasoning"
    elif request.options and text:
        raise RunError(NO_LOGPROBS)
    reply = Reply(
        text,
        finish,
        input_tokens=usage.get("prompt_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or 0,
        served=" via ".join(str(body[name]) for name in ("model", "provider") if body.get(name)),
        **scores,
    )
    return reply, usage


def _reasoned(message: dict[str, Any], usage: dict[str, Any]) -> bool:
    spent = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return bool(spent or any(message.get(name) for name in ("reasoning", "reasoning_content", "thinking")))


def _first_token(logprobs: dict[str, Any]) -> dict[str, float]:
    """The listed probabilities for the first token, from the chat shape or the older one."""
    if logprobs.get("content"):
        pairs = [(each["token"], each["logprob"]) for each in logprobs["content"][0].get("top_logprobs") or ()]
    else:
        pairs = list((next(iter(logprobs.get("top_logprobs") or ()), None) or {}).items())
    top: dict[str, float] = {}
    for token, logprob in pairs:
        if logprob is not None and logprob > PLACEHOLDER:
            top[token] = top.get(token, 0.0) + math.exp(logprob)
    return top


def _option_scores(request: Request, top: dict[str, float]) -> dict[str, Any]:
    listed: dict[str, float] = {}
    for token, probability in top.items():
        listed[token.strip()] = listed.get(token.strip(), 0.0) + probability
    mass = [sum(listed.get(way, 0.0) for way in {way.strip() for way in ways}) for ways in request.options]
    # An absent option has at most the smallest listed probability, and all of them at most what the list leaves.
    absent = mass.count(0)
    unlisted = min(absent * min(top.values()), max(0.0, 1 - sum(top.values()))) if absent else None
    return {"mass": mass, "top": top, "unlisted": unlisted}


def _mark_shared_prefix(body: dict[str, Any], request: Request) -> None:
    """Writing to the cache costs extra from GPT-5.6 on, so write only what the person's other prompts will read."""
    body["prompt_cache_options"] = {"mode": "explicit"}
    if request.shared > CACHED_FROM:
        prefix, rest = request.ending[: request.shared], request.ending[request.shared :]
        body["prompt_cache_key"] = hashlib.blake2b(prefix.encode(), digest_size=8).hexdigest()
        body["messages"][-1]["content"] = [
            {"type": "text", "text": prefix, "prompt_cache_breakpoint": {"mode": "explicit"}},
            {"type": "text", "text": rest},
        ]


def _for_ollama(body: dict[str, Any]) -> dict[str, Any]:
    """Ollama's copy of OpenAI's route ignores top_k and silently cuts long prompts; its own route does neither."""
    outer = {name: body.pop(name) for name in ("model", "messages", "logprobs", "top_logprobs") if name in body}
    return outer | {"options": body, "stream": False, "think": False, "truncate": False, "shift": False}


def _from_ollama(body: dict[str, Any]) -> dict[str, Any]:
    logprobs = {"content": body.get("logprobs")}
    return {
        "model": body.get("model"),
        "choices": [{"message": body["message"], "finish_reason": body.get("done_reason"), "logprobs": logprobs}],
        "usage": {"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")},
    }
