"""What differs between model services, and which key may go to which address."""

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from silicon.errors import InputError

OWN_KEY = "SILICON_API_KEY"  # for every address that is not a provider's own


@dataclass(frozen=True)
class Provider:
    address: str = ""  # the default
    home: str = ""  # a pattern for the addresses that are the provider's own
    key: str = OWN_KEY  # the environment variable whose value goes to those addresses
    headers: dict[str, str] = field(default_factory=dict)  # header -> environment variable, likewise
    prices: str | None = None  # its name in genai-prices; None for a server that the user runs
    concurrency: int = 32
    top_logprobs: int = 20
    token_limit: str = "max_tokens"
    scoring_tokens: int = 1  # the limit to ask for when only the first token is read
    fields: dict[str, Any] = field(default_factory=dict)  # sent with every call
    seeds: bool = True
    completions: bool = False  # serves base models
    batches: bool = False
    slots: bool = False  # caches one prompt per slot, so that a person's calls must follow each other


_UNCUT = {"top_p": 1, "top_k": 0, "min_p": 0}  # servers that users run cut the distribution unless told not to
_OPENAI: dict[str, Any] = {
    "token_limit": "max_completion_tokens",
    "scoring_tokens": 16,  # reasoning models can refuse a limit of 1
    "fields": {"reasoning_effort": "none"},  # any other effort rules out logprobs and temperature
    "batches": True,
}

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        r"https://((eu|us)\.)?api\.openai\.com",
        "OPENAI_API_KEY",
        {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
        "openai",
        **_OPENAI,
    ),
    "azure": Provider(
        home=r"https://[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        key="AZURE_OPENAI_API_KEY",
        prices="azure",
        **_OPENAI,
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        r"https://openrouter\.ai",
        "OPENROUTER_API_KEY",
        prices="openrouter",
        fields={"provider": {"require_parameters": True}, "plugins": [{"id": "context-compression", "enabled": False}]},
        seeds=False,  # with require_parameters, a seed would rule out hosts that are otherwise fit
    ),
    "vllm": Provider(
        "http://localhost:8000/v1",
        concurrency=256,
        fields=_UNCUT | {"top_k": -1, "repetition_penalty": 1, "chat_template_kwargs": {"enable_thinking": False}},
        completions=True,
    ),
    "llamacpp": Provider(
        "http://localhost:8080/v1",
        concurrency=4,
        top_logprobs=100,
        fields=_UNCUT
        | {"repeat_penalty": 1, "reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}},
        completions=True,
        slots=True,
    ),
    "ollama": Provider(
        "http://localhost:11434/v1",
        concurrency=4,
        token_limit="num_predict",
        fields=_UNCUT | {"repeat_penalty": 1},
        slots=True,
    ),
    "compatible": Provider(prices="", concurrency=16, fields={"top_p": 1}, completions=True, batches=True),
}


def address(provider: str, base_url: str | None) -> str:
    """The address that calls go to, up to and including its version."""
    given = (base_url or PROVIDERS[provider].address).strip().rstrip("/").removesuffix("/chat/completions")
    example = "https://RESOURCE.openai.azure.com" if provider == "azure" else "http://localhost:8000/v1"
    if re.search(r"[@?#]", given):
        raise InputError(
            f"--base-url is kept in the manifest, so it takes no password or query; put a key in {OWN_KEY}."
        )
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", given):
        raise InputError(f"The provider '{provider}' needs a --base-url such as {example}.")
    return given if urlsplit(given).path else given + ("/openai/v1" if provider == "azure" else "/v1")


def key_variable(provider: Provider, address: str) -> str:
    """The environment variable that holds the key for this address."""
    parts = urlsplit(address)
    return provider.key if re.fullmatch(provider.home, f"{parts.scheme}://{parts.netloc}") else OWN_KEY


def credentials(provider: Provider, address: str) -> dict[str, str]:
    """The headers that say who is calling."""
    variable = key_variable(provider, address)
    at_home = variable != OWN_KEY
    variables = {"Authorization": variable} | (provider.headers if at_home else {})
    headers = {header: value for header, name in variables.items() if (value := os.environ.get(name, "").strip())}
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise InputError(f"The environment variable {variable} holds characters that no key has; set it again.")
    if "Authorization" in headers:
        headers["Authorization"] = f"Bearer {headers['Authorization']}"
    elif at_home:
        raise InputError(f"Set the environment variable {variable} to your API key.")
    return headers
