"""What differs between the services that speak OpenAI's protocol."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    address: str | None  # None where the user names it
    key_variable: str
    token_limit_field: str = "max_tokens"
    top_logprobs: int = 20


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "max_completion_tokens"),
    "compatible": Provider(None, "SILICON_API_KEY"),
}
