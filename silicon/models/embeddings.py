"""Texts as vectors, from a model on this computer or from a service."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from silicon.errors import InputError, RunError
from silicon.models import open_model
from silicon.models.failures import Failure
from silicon.models.hosted import HostedModel

AT_ONCE = 32  # texts; within every service's limit on the tokens in a request


def embed(name: str, texts: Sequence[str], base_url: str | None = None) -> np.ndarray:
    """A row of length 1 for each text, from the model called PROVIDER:NAME."""
    model = open_model(name, base_url)
    batches = [list(texts[start : start + AT_ONCE]) for start in range(0, len(texts), AT_ONCE)]
    vectors = _hosted(model, batches) if isinstance(model, HostedModel) else _local(model, batches)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _local(model: Any, batches: list[list[str]]) -> np.ndarray:
    import torch
    from transformers import AutoModel

    from silicon.models import checkpoint

    network, tokenizer = checkpoint.load(AutoModel, model.name).eval(), model.tokenizer
    pooling, vectors = _pooling(model.name), []
    for text in (text for batch in batches for text in batch):  # one at a time, since not every model can pad
        tokens = tokenizer(text, return_tensors="pt")
        if tokens.input_ids.shape[1] > tokenizer.model_max_length:
            raise InputError(f"The question '{text[:60]}…' is too long for {model.name}; choose other `embeddings`.")
        with torch.inference_mode():
            states = network(**tokens).last_hidden_state[0].float().numpy()
        first, last = pooling.get("pooling_mode_cls_token"), pooling.get("pooling_mode_lasttoken")
        vectors.append(states[0] if first else states[-1] if last else states.mean(axis=0))
    return np.array(vectors, float)


def _pooling(name: str) -> dict[str, Any]:
    """How a sentence-transformers model says that its tokens are to be combined. Otherwise they are averaged."""
    from transformers.utils import cached_file

    with suppress(OSError):
        return json.loads(Path(cached_file(name, "1_Pooling/config.json")).read_text(encoding="utf-8"))
    return {}


def _hosted(model: HostedModel, batches: list[list[str]]) -> np.ndarray:
    vectors: list[list[float]] = []

    async def work() -> None:
        for batch in batches:
            body = {"model": model.name, "input": batch, "encoding_format": "float"}
            reply = await model.connection.call("embeddings", body)
            found = {each["index"]: each["embedding"] for each in reply["data"]}
            vectors.extend(found[index] for index in range(len(batch)))

    try:
        model.connection.run(work)
        return np.array(vectors, float)
    except Failure as failure:
        raise RunError(f"{model.address} gave no embeddings from '{model.name}' ({failure.message}).") from None
    except (LookupError, TypeError, ValueError):
        raise RunError(f"{model.address} does not give embeddings in OpenAI's format; check the address.") from None
