"""Scoring and writing tokens: through a prefix tree where that is exact, and the ordinary way elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig

from silicon.errors import RunError
from silicon.models.tree import PrefixTree, Room, Tokens

Continuation = tuple[Tokens, Tokens]  # a prompt, and the tokens to score after it
NOT_NUMBERS = "The model's probabilities are not numbers (NaN); download its weights again, or choose another model."


@dataclass
class Draw:
    """A reply being written. It has its own generator, so it does not depend on what is written beside it."""

    prompt: Tokens
    temperature: float
    generator: Random
    ends: Callable[[list[int]], bool]
    tokens: list[int] = field(default_factory=list)
    finished: bool = False


def step(draws: Sequence[Draw], logits: torch.Tensor) -> None:
    """Add a token to each draw, from the whole distribution that its row of logits gives."""
    weights = (logits if logits.is_cuda else logits.cpu()).double()  # Apple's GPUs have no float64
    temperature, luck = weights.new_tensor([(draw.temperature, draw.generator.random()) for draw in draws]).split(1, 1)
    totals = weights.sub_(weights.amax(1, keepdim=True)).div_(temperature.clamp(min=1e-12)).exp_().cumsum_(1)
    for draw, (token,) in zip(
        draws, torch.searchsorted(totals, totals[:, -1:] * luck, right=True).tolist(), strict=True
    ):
        if token == totals.shape[1]:  # only NaN is searched to past the end
            raise RunError(NOT_NUMBERS)
        draw.tokens.append(token)
        draw.finished = draw.ends(draw.tokens)


class TreeEngine:
    def __init__(self, model: Any) -> None:
        self._tree = PrefixTree(model)
        self.room = self._tree.room

    @torch.inference_mode()
    def score(self, continuations: Sequence[Continuation]) -> np.ndarray:
        """Each continuation's log probability."""
        paths = self._tree.plant([prompt for prompt, _ in continuations])
        reads = [
            (index, node, token)
            for index, (path, (_, tail)) in enumerate(zip(paths, continuations, strict=True))
            for node, token in zip(self._tree.grow(path, tail[:-1])[len(path) - 1 :], tail, strict=True)
        ]
        owners, nodes, targets = np.array(reads).T
        logprobs = np.empty(len(reads))
        for read, logits in self._tree.run(np.unique(nodes)):
            here = np.isin(nodes, read)
            logprobs[here] = logits.log_softmax(-1)[np.searchsorted(read, nodes[here]), targets[here]].cpu().numpy()
        return np.bincount(owners, logprobs)

    @torch.inference_mode()
    def write(self, draws: Sequence[Draw]) -> None:
        writing = list(zip(draws, self._tree.plant([draw.prompt for draw in draws]), strict=True))
        while writing:
            ends = np.array([path[-1] for _, path in writing])
            for read, logits in self._tree.run(np.unique(ends)):
                if len(here := np.flatnonzero(np.isin(ends, read))):
                    step([writing[index][0] for index in here], logits[np.searchsorted(read, ends[here])])
            writing = [(draw, self._tree.grow(path, draw.tokens[-1:])) for draw, path in writing if not draw.finished]


class PlainEngine:
    """Right for any architecture."""

    room = Room(pack=0, held=0)  # one prompt at a time

    def __init__(self, model: Any) -> None:
        self._model = model

    @torch.inference_mode()
    def score(self, continuations: Sequence[Continuation]) -> np.ndarray:
        by_input: dict[Tokens, list[int]] = {}
        for index, (prompt, tail) in enumerate(continuations):
            by_input.setdefault(prompt + tail[:-1], []).append(index)
        scores = np.empty(len(continuations))
        for tokens, indexes in by_input.items():
            keep = max(len(continuations[index][1]) for index in indexes)
            logits = self._model(self._tensor(tokens), use_cache=False, logits_to_keep=keep).logits
            logprobs = logits[0, -keep:].log_softmax(dim=-1)
            for index in indexes:
                tail = continuations[index][1]
                scores[index] = logprobs[range(keep - len(tail), keep), list(tail)].sum().item()
        return scores

    @torch.inference_mode()
    def write(self, draws: Sequence[Draw]) -> None:
        self._model.generation_config = GenerationConfig()  # not the model's own top-k and penalties
        for draw in draws:

            def choose(_: torch.Tensor, logits: torch.Tensor, draw: Draw = draw) -> torch.Tensor:
                step([draw], logits)
                return torch.zeros_like(logits).index_fill(1, self._tensor(draw.tokens[-1:])[0], 1)

            def stop(*_: Any, draw: Draw = draw, **__: Any) -> torch.Tensor:
                return self._tensor([draw.finished])[0]

            prompt = self._tensor(draw.prompt)
            hooks = {"logits_processor": [choose], "stopping_criteria": [stop]}
            self._model.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=10**6, **hooks)

    def _tensor(self, tokens: Sequence[int]) -> torch.Tensor:
        return torch.tensor([tokens], device=self._model.device)


def tree_reach(model: Any) -> float:
    """The longest sequence for which the tree is exact. It is 0 for recurrent layers, ALiBi and the like."""
    config = model.config.get_text_config()
    other_layers = set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    if other_layers or getattr(model, "_is_stateful", False) or not model.is_backend_compatible():
        return 0
    trial = [((5, 6, 7, *range(first, first + 3)), (8, first)) for first in (10, 20, 30)]
    try:
        tree = TreeEngine(model)  # its second pass rests on what the first left in memory
        gap = np.abs(np.append(tree.score(trial[:2]), tree.score(trial[2:])) - PlainEngine(model).score(trial)).max()
    except (TypeError, ValueError, RuntimeError, LookupError, AttributeError):
        return 0
    if not gap < 1e-3:
        return 0
    # A window hides nothing from a shorter sequence. LongRoPE rescales a whole pass once one input is long.
    rope = getattr(config, "rope_parameters", None) or {}
    rescaled = rope.get("original_max_position_embeddings") if rope.get("rope_type") == "longrope" else None
    return min(getattr(config, "sliding_window", None) or np.inf, rescaled or np.inf)
