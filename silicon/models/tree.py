"""A transformer run over a prefix tree of tokens, so that every shared prefix is computed once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

Tokens = tuple[int, ...]

PACK = 768  # nodes per forward pass: enough for matrix products at the CPU's peak, few enough to reuse their memory
BLOCK = 32  # nodes that attend together, to just the keys that any of them can see
NO_PATH = np.empty(0, int)


class PrefixTree:
    """Tokens merged on their prefixes, with the keys and values of those that have been run.

    A path is the array of nodes from the root to a token. Adding sequences in sorted order keeps the nodes of a
    block close relatives, which is what makes attention cheap.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        last = [module for name, module in model.named_modules() if name.endswith(".mlp")][-1:]
        self._last_mlp = next((module for module in last if type(module).__name__.endswith("MLP")), None)
        self._tokens: list[int] = []
        self._paths: list[np.ndarray] = []
        self._children: dict[tuple[int, int], int] = {}  # of the nodes that have not been run
        self._done = 0
        self._memory: dict[int, torch.Tensor] = {}  # attention layer -> (key or value, head, node, width)
        self._last: tuple[Tokens, np.ndarray] = ((), NO_PATH)

    def plant(self, prompts: Sequence[Tokens]) -> list[np.ndarray]:
        """Start again with these prompts, keeping what they share with the last one. Gives their paths."""
        distinct = sorted(set(prompts))
        tokens, path = self._last
        kept = shared_length(tokens, distinct[0][:-1])  # a prompt's last token is run anew, since it will be read
        for memory in self._memory.values():
            memory[:, :, :kept] = memory[:, :, self._tensor(path[:kept])]
        trunk = np.arange(kept)
        self._tokens, self._paths = list(tokens[:kept]), [trunk[: node + 1] for node in trunk]
        self._children, self._done = {}, kept
        paths = {
            prompt: self.grow(trunk[: (at := shared_length(prompt, tokens[:kept]))], prompt[at:]) for prompt in distinct
        }
        self._last = distinct[-1], paths[distinct[-1]]
        return [paths[prompt] for prompt in prompts]

    def grow(self, path: np.ndarray, tokens: Sequence[int]) -> np.ndarray:
        """The path extended by these tokens."""
        longer = np.concatenate([path, np.zeros(len(tokens), int)])
        node = int(path[-1]) if len(path) else -1
        for depth, token in enumerate(tokens, len(path)):
            node = longer[depth] = self._children.setdefault((node, token), len(self._tokens))
            if node == len(self._tokens):
                self._tokens.append(token)
                self._paths.append(longer[: depth + 1])
        return longer

    def run(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        """Run the new nodes. Gives the next-token logits at the wanted ones, which are sorted, a pack at a time."""
        new = np.arange(self._done, len(self._tokens))
        for pack in np.array_split(new, -(-len(new) // PACK)):
            read = wanted[(wanted >= pack[0]) & (wanted <= pack[-1])]
            size = BLOCK if self.model.device.type == "cpu" else PACK  # a GPU would rather have one large call
            self._blocks = [self._block(pack[start : start + size]) for start in range(0, len(pack), size)]
            rows = self._tensor(read - pack[0])
            with _tree_attention(self.model), _only_for(rows, self._last_mlp):
                output = self.model(
                    input_ids=self._tensor([self._tokens[node] for node in pack])[None],
                    position_ids=self._tensor([len(self._paths[node]) - 1 for node in pack])[None],
                    use_cache=False,
                    logits_to_keep=rows,
                    prefix_tree=self,
                )
            self._done += len(pack)
            yield read, output.logits[0].float()
        self._children = {}

    def attend(self, layer: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float) -> Any:
        """One layer's attention for the pack being run. Tensors are (1, head, node, width)."""
        memory = self._memory.get(id(layer))
        if memory is None or memory.shape[2] < len(self._tokens):
            larger = key.new_empty(2, key.shape[1], len(self._tokens) * 5 // 4, key.shape[3])
            if memory is not None:
                larger[:, :, : self._done] = memory[:, :, : self._done]
            memory = self._memory[id(layer)] = larger
        new = slice(self._done, self._done + key.shape[2])
        memory[0, :, new], memory[1, :, new] = key[0], value[0]
        attended = []
        for queries, (keys, mask) in zip(query.split([len(m) for _, m in self._blocks], 2), self._blocks, strict=True):
            seen = memory.index_select(2, keys)
            result = torch.nn.functional.scaled_dot_product_attention(
                queries, seen[:1], seen[1:], mask, scale=scale, enable_gqa=True
            )
            attended.append(result.transpose(1, 2))
        return torch.cat(attended, dim=1)

    def _block(self, nodes: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The keys that any of these nodes can see, and the mask that says who sees which."""
        paths = [self._paths[node] for node in nodes]
        keys, columns = np.unique(np.concatenate(paths), return_inverse=True)
        mask = np.full((len(nodes), len(keys)), -np.inf, np.float32)
        mask[np.repeat(np.arange(len(nodes)), [len(path) for path in paths]), columns] = 0
        return self._tensor(keys), self._tensor(mask).to(self.model.dtype)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.model.device)


def shared_length(first: Tokens, second: Tokens) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def _attention(layer: Any, query: Any, key: Any, value: Any, _mask: Any, **settings: Any) -> tuple[Any, None]:
    if any(settings.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this model's attention is not the plain kind")
    return settings["prefix_tree"].attend(layer, query, key, value, settings.get("scaling")), None


@contextmanager
def _tree_attention(model: Any) -> Iterator[None]:
    AttentionInterface.register("prefix_tree", _attention)
    config = model.config.get_text_config()
    usual, config._attn_implementation = config._attn_implementation, "prefix_tree"
    try:
        yield
    finally:
        config._attn_implementation = usual


@contextmanager
def _only_for(rows: torch.Tensor, mlp: Any) -> Iterator[None]:
    """Run the last layer's MLP on just the rows that are read, since nothing attends to its output."""

    def forward(hidden: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(hidden).index_copy_(1, rows, type(mlp).forward(mlp, hidden[:, rows]))

    if mlp is None or not len(rows):
        yield
        return
    mlp.forward = forward
    try:
        yield
    finally:
        del mlp.forward
