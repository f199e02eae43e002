"""Writing text with a local model, each draw from its own seed."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig

from silicon.models.base import Request
from silicon.models.tree import Tokens


@torch.inference_mode()
def write(model: Any, prompts: Sequence[Tokens], requests: Sequence[Request], stops: list[int]) -> list[list[int]]:
    """The tokens that follow each prompt, up to and including a stop token."""
    width = max(map(len, prompts))
    tokens = torch.tensor([[0] * (width - len(prompt)) + list(prompt) for prompt in prompts], device=model.device)
    mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts], device=model.device)
    generators = [torch.Generator().manual_seed(request.seed or 0) for request in requests]

    def add_noise(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        # The largest logit after Gumbel noise is a draw, and one that does not depend on the rest of the batch.
        noise = [
            -torch.empty(logits.shape[1]).exponential_(generator=generator).log() * request.temperature
            for request, generator in zip(requests, generators, strict=True)
        ]
        return logits + torch.stack(noise).to(logits.device)

    model.generation_config = GenerationConfig(eos_token_id=stops, pad_token_id=stops[0])  # no top-k, no penalties
    longest = max(request.max_tokens for request in requests)
    written = model.generate(tokens, attention_mask=mask, max_new_tokens=longest, logits_processor=[add_noise])
    rows = [row[: request.max_tokens] for row, request in zip(written[:, width:].tolist(), requests, strict=True)]
    return [row[: next((at + 1 for at, token in enumerate(row) if token in stops), None)] for row in rows]
