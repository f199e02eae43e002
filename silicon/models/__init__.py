"""Language models behind one method: requests in, raw replies out. Storing and parsing happen elsewhere."""

from importlib.util import find_spec

from silicon.errors import InputError, unknown
from silicon.models.base import Model, Reply, Request

__all__ = ["Model", "Reply", "Request", "open_model"]


def open_model(name: str, base_url: str | None = None, concurrency: int | None = None) -> Model:
    """The model called PROVIDER:NAME. No weights are loaded and nothing is sent until it is asked."""
    from silicon.models.providers import PROVIDERS

    provider, _, model = name.partition(":")
    providers = ["local", *PROVIDERS]
    if not model:
        raise InputError(
            f"The model '{name}' needs a provider and a name; did you mean 'local:{name}' or 'openai:{name}'?"
        )
    if provider not in providers:
        raise unknown(f"There is no model provider '{provider}'", provider, providers)
    if provider != "local":
        from silicon.models.hosted import HostedModel

        return HostedModel(provider, model, base_url, concurrency)
    if base_url:
        raise InputError(f"A local model takes no --base-url; did you mean 'compatible:{model}'?")
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError('Local models need torch and transformers; run pip install ".[local]" in silicon\'s folder.')
    from silicon.models.local import LocalModel

    return LocalModel(model)
