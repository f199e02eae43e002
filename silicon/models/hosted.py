"""Models behind an HTTP service that speaks OpenAI's chat protocol."""

import math
import os
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import httpx2
import openai

from silicon.errors import InputError, RunError, unknown
from silicon.models.base import Deliver, Reply, Request
from silicon.models.providers import PROVIDERS


class HostedModel:
    chat = True
    scores_words = False

    def __init__(self, provider: str, name: str, base_url: str | None, concurrency: int | None) -> None:
        self.provider, self.name, self.concurrency = PROVIDERS[provider], name, concurrency or 8
        if self.provider.address and base_url:
            raise InputError(f"The {provider} key goes only to {provider}; for --base-url use 'compatible:{name}'.")
        self.address = self.provider.address or base_url
        if not self.address:
            raise InputError(f"The provider '{provider}' needs --base-url, such as http://localhost:8000/v1.")
        self.identity = {
            "provider": provider,
            "name": name,
            "address": str(httpx2.URL(self.address).copy_with(userinfo=b"", query=None)),
        }

    def show(self, request: Request) -> dict[str, Any]:
        return {"messages": [{"role": role, "content": content} for role, content in request.messages]}

    def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        waiting, failure = iter(requests), None
        running: dict[Future[Reply], Request] = {}
        with self._client() as client, ThreadPoolExecutor(self.concurrency) as pool:
            while True:
                for request in islice(waiting, 0 if failure else self.concurrency - len(running)):
                    running[pool.submit(self._call, client, request)] = request
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    request = running.pop(future)
                    if future.exception():  # the calls in flight are paid for, so let them land first
                        failure = failure or future.exception()
                    else:
                        deliver(request, future.result())
        if failure:
            raise failure

    def _client(self) -> openai.OpenAI:
        key = os.environ.get(self.provider.key_variable)
        if self.provider.address:
            if not key:
                raise InputError(f"Set the environment variable {self.provider.key_variable} to your API key.")
            return openai.OpenAI(api_key=key, base_url=self.address)

        def strip_openai_headers(request: httpx2.Request) -> None:
            # The openai package adds the organisation and custom headers of the environment for any address.
            for header in set(request.headers) - {"host", "accept", "content-type", "content-length", "user-agent"}:
                del request.headers[header]
            if key:
                request.headers["authorization"] = f"Bearer {key}"

        http = openai.DefaultHttpxClient(event_hooks={"request": [strip_openai_headers]})
        return openai.OpenAI(api_key="unused", base_url=self.address, http_client=http)

    def _call(self, client: openai.OpenAI, request: Request) -> Reply:
        body = {"model": self.name, **self.show(request), "temperature": request.temperature}
        body[self.provider.token_limit_field] = request.max_tokens
        if request.options:
            body |= {"logprobs": True, "top_logprobs": self.provider.top_logprobs}
        elif request.seed is not None:
            body["seed"] = request.seed
        try:
            return _reply(request, client.post("/chat/completions", body=body, cast_to=httpx2.Response).json())
        except openai.NotFoundError:
            raise unknown(f"{self.identity['address']} has no model '{self.name}'", self.name, _names(client)) from None
        except openai.AuthenticationError:
            raise RunError(f"The service refused the key; check {self.provider.key_variable}.") from None
        except openai.APIError as error:
            raise RunError(f"The call to {self.identity['address']} failed ({error}); run again to resume.") from None


def _names(client: openai.OpenAI) -> list[str]:
    try:
        return [model.id for model in client.models.list()]
    except openai.APIError:
        return []


def _reply(request: Request, body: dict[str, Any]) -> Reply:
    if not body.get("choices"):
        raise RunError(f"The service sent no answer ({body.get('error')}); run again to resume.")
    choice, usage = body["choices"][0], body.get("usage") or {}
    refused = choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter"
    mass: list[float] | None = None
    top: dict[str, float] | None = None
    if request.options and not refused:
        tokens = (choice.get("logprobs") or {}).get("content")
        if not tokens or not tokens[0].get("top_logprobs"):
            raise RunError("This model returns no option probabilities (logprobs); use --method sample.")
        top = {}
        for entry in tokens[0]["top_logprobs"]:
            top[entry["token"]] = top.get(entry["token"], 0.0) + math.exp(entry["logprob"])
        wanted = [{spelling.strip() for spelling in spellings} for spellings in request.options]
        mass = [sum(p for token, p in top.items() if token.strip() in spellings) for spellings in wanted]
    return Reply(
        text=choice["message"].get("content") or choice["message"].get("refusal") or "",
        finish="refusal" if refused else choice.get("finish_reason") or "stop",
        mass=mass,
        top=top,
        input_tokens=usage.get("prompt_tokens", 0),
        output_tokens=usage.get("completion_tokens", 0),
    )
