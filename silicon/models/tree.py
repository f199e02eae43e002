"""The probability of many continuations of many prompts, computing each shared prefix once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

Tokens = tuple[int, ...]
Continuation = tuple[Tokens, Tokens]  # a prompt, and the tokens to score after it

PACK = 384  # tokens per forward pass: enough for fast matrix products, few enough for cheap attention


@dataclass(frozen=True)
class PrefixTree:
    """Token sequences merged on their prefixes. Nodes are in depth-first order, so a subtree is a range."""

    tokens: np.ndarray
    depths: np.ndarray
    ends: np.ndarray  # one past each node's last descendant
    paths: dict[Tokens, list[int]]  # each sequence's nodes

    @classmethod
    def of(cls, sequences: set[Tokens]) -> "PrefixTree":
        tokens: list[int] = []
        depths: list[int] = []
        paths: dict[Tokens, list[int]] = {}
        previous: Tokens = ()
        for sequence in sorted(sequences):
            pairs = enumerate(zip(previous, sequence, strict=False))
            shared = next((depth for depth, (a, b) in pairs if a != b), len(previous))
            fresh = range(len(tokens), len(tokens) + len(sequence) - shared)
            paths[sequence] = [*paths.get(previous, [])[:shared], *fresh]
            tokens += sequence[shared:]
            depths += range(shared, len(sequence))
            previous = sequence
        ends = np.zeros(len(tokens), int)
        for path in paths.values():
            ends[path] = path[-1] + 1
        return cls(np.array(tokens), np.array(depths), ends, paths)


@torch.inference_mode()
def score_packed(model: Any, continuations: Sequence[Continuation]) -> np.ndarray:
    """Each continuation's log probability, through a prefix tree."""
    tree = PrefixTree.of({prompt + tail[:-1] for prompt, tail in continuations})
    reads = [
        (index, node, token)
        for index, (prompt, tail) in enumerate(continuations)
        for node, token in zip(tree.paths[prompt + tail[:-1]][len(prompt) - 1 :], tail, strict=True)
    ]
    owners, nodes, targets = np.array(reads).T
    logprobs = np.empty(len(reads))
    for read, distributions in _forward(model, tree, np.unique(nodes)):
        here = np.isin(nodes, read)
        logprobs[here] = distributions[np.searchsorted(read, nodes[here]), targets[here]].cpu().numpy()
    return np.bincount(owners, logprobs)


def _forward(model: Any, tree: PrefixTree, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    """Run the tree a pack at a time, giving the next-token log probabilities at the wanted nodes."""
    cache, cached = DynamicCache(), np.empty(0, int)

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(model.device)

    for pack in np.array_split(np.arange(len(tree.tokens)), -(-len(tree.tokens) // PACK)):
        # Of all earlier nodes, only the ancestors of a pack's first node can be attended to again.
        ancestors = np.flatnonzero(tree.ends[cached] > pack[0])
        for layer in cache.layers:
            layer.keys, layer.values = layer.keys[:, :, tensor(ancestors)], layer.values[:, :, tensor(ancestors)]
        cached = np.concatenate([cached[ancestors], pack])
        visible = tensor((cached <= pack[:, None]) & (pack[:, None] < tree.ends[cached]))
        mask = torch.where(visible, 0.0, torch.finfo(model.dtype).min).to(model.dtype)
        read = wanted[(wanted >= pack[0]) & (wanted <= pack[-1])]
        logits = model(
            input_ids=tensor(tree.tokens[pack])[None],
            position_ids=tensor(tree.depths[pack])[None],
            attention_mask=mask[None, None],
            cache=cache,
            use_cache=True,
            logits_to_keep=tensor(read - pack[0]),
        ).logits[0]
        yield read, logits.float().log_softmax(dim=-1)


@torch.inference_mode()
def score_separately(model: Any, continuations: Sequence[Continuation]) -> np.ndarray:
    """Each continuation's log probability, by ordinary forward passes. Right for any architecture."""
    by_input: dict[Tokens, list[int]] = {}
    for index, (prompt, tail) in enumerate(continuations):
        by_input.setdefault(prompt + tail[:-1], []).append(index)
    scores = np.empty(len(continuations))
    for tokens, indexes in by_input.items():
        keep = max(len(continuations[index][1]) for index in indexes)
        logits = model(
            input_ids=torch.tensor([tokens], device=model.device), use_cache=False, logits_to_keep=keep
        ).logits
        logprobs = logits[0, -keep:].float().log_softmax(dim=-1)
        for index in indexes:
            tail = continuations[index][1]
            scores[index] = logprobs[range(keep - len(tail), keep), list(tail)].sum().item()
    return scores


def takes_tree(model: Any) -> bool:
    """Whether the model obeys a tree's mask and positions. Windows, recurrent layers and ALiBi do not."""
    config = model.config.get_text_config()
    windowed = any(getattr(config, name, None) for name in ("sliding_window", "window_size", "attention_chunk_size"))
    mixed = set(getattr(config, "layer_types", None) or ()) - {"full_attention"}
    if windowed or mixed or getattr(model, "_is_stateful", False) or getattr(config, "alibi", False):
        return False
    if "longrope" in str(getattr(config, "rope_parameters", "")):  # rescales by the longest input in the pass
        return False
    trial = [((5, 6, 7, *range(first, first + 6)), (8, first)) for first in (10, 20, 30)]
    try:
        packed = score_packed(model, trial)
    except (TypeError, ValueError, RuntimeError, IndexError, AttributeError):
        return False
    return bool(np.allclose(packed, score_separately(model, trial), atol=1e-3 if model.dtype == torch.float32 else 0.3))
