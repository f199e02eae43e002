"""A Hugging Face model on this computer: text to tokens, and tokens' scores to options' probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from transformers import AutoModelForCausalLM, AutoTokenizer

from silicon.errors import InputError
from silicon.models import checkpoint, sampling, tree
from silicon.models.base import Deliver, Reply, Request
from silicon.models.tree import Tokens

SORTED_AT_ONCE = 4096  # requests; the more are sorted together, the more prefixes they share
SCORED_AT_ONCE = 40  # requests between deliveries, and so the most that an interruption can cost
WRITTEN_AT_ONCE = 16


class LocalModel:
    scores_words = True

    def __init__(self, name: str) -> None:
        revision = checkpoint.locate(name)
        self.name = name
        self.device, self.dtype = checkpoint.hardware()
        self.tokenizer = checkpoint.load(AutoTokenizer, name)
        self.chat = bool(self.tokenizer.chat_template)
        self.identity = {"provider": "local", "name": name, "revision": revision, "dtype": str(self.dtype)[6:]}
        self._tails: dict[tuple[str, str], Tokens] = {}

    @cached_property
    def network(self) -> Any:
        return checkpoint.load(AutoModelForCausalLM, self.name, dtype=self.dtype).to(self.device).eval()

    def show(self, request: Request) -> dict[str, Any]:
        opening = ""
        if request.messages:
            messages = [{"role": role, "content": self._as_text(content)} for role, content in request.messages]
            opening = self.tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        return {"prompt": opening + self._as_text(request.text)}

    def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        for window in _chunks(requests, SORTED_AT_ONCE):
            window.sort(key=lambda request: (request.messages, request.text))
            for chunk in _chunks((request for request in window if request.options), SCORED_AT_ONCE):
                for request, reply in zip(chunk, self._score(chunk), strict=True):
                    deliver(request, reply)
            for chunk in _chunks((request for request in window if not request.options), WRITTEN_AT_ONCE):
                for request, reply in zip(chunk, self._write(chunk), strict=True):
                    deliver(request, reply)

    def encode(self, request: Request) -> tuple[Tokens, list[set[Tokens]]]:
        """The prompt's tokens, and those of each option's spellings."""
        text = self.show(request)["prompt"]
        # A chat template writes its own start token, so the tokenizer must not add a second.
        prompt = tuple(self.tokenizer.encode(text, add_special_tokens=not request.messages))
        options = [{self._tail(text[-40:], spelling) for spelling in spellings} for spellings in request.options]
        needed = len(prompt) + max((len(tail) for tails in options for tail in tails), default=request.max_tokens)
        if needed > self._context:
            raise InputError(
                f"A prompt and its answer take {needed:,} tokens but {self.name} holds {self._context:,}; "
                "shorten the backstory or choose a model with a longer context."
            )
        return prompt, options

    @cached_property
    def _context(self) -> int:
        return getattr(self.network.config.get_text_config(), "max_position_embeddings", None) or 10**9

    @cached_property
    def _takes_tree(self) -> bool:
        return tree.takes_tree(self.network)

    @cached_property
    def _stops(self) -> list[int]:
        ends = np.atleast_1d(self.network.generation_config.eos_token_id).tolist()
        return list({*ends, self.tokenizer.eos_token_id} - {None})

    @cached_property
    def _control_tokens(self) -> list[str]:
        return [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]

    def _as_text(self, text: str) -> str:
        """Break up control tokens, so that a respondent's words cannot end a turn."""
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _tail(self, ending: str, spelling: str) -> Tokens:
        """A spelling's tokens after the end of a prompt. Many tokenizers spell a word differently on its own."""
        if (ending, spelling) not in self._tails:
            before, joined, alone = self.tokenizer(
                [ending, ending + spelling, spelling], add_special_tokens=False
            ).input_ids
            self._tails[ending, spelling] = tuple(joined[len(before) :] if joined[: len(before)] == before else alone)
        return self._tails[ending, spelling]

    def _score(self, requests: Sequence[Request]) -> list[Reply]:
        encoded = [self.encode(request) for request in requests]
        continuations = list({(prompt, tail) for prompt, options in encoded for tails in options for tail in tails})
        score = tree.score_packed if self._takes_tree else tree.score_separately
        scores = dict(zip(continuations, np.exp(score(self.network, continuations)).tolist(), strict=True))
        replies = []
        for prompt, options in encoded:
            own = exclusive({tail: scores[prompt, tail] for tails in options for tail in tails})
            replies.append(
                Reply(mass=[sum(own[tail] for tail in tails) for tails in options], input_tokens=len(prompt))
            )
        return replies

    def _write(self, requests: Sequence[Request]) -> list[Reply]:
        prompts = [self.encode(request)[0] for request in requests]
        return [
            Reply(
                text=self.tokenizer.decode(tokens, skip_special_tokens=True),
                finish="stop" if tokens[-1] in self._stops else "length",
                input_tokens=len(prompt),
                output_tokens=len(tokens),
            )
            for prompt, tokens in zip(
                prompts, sampling.write(self.network, prompts, requests, self._stops), strict=True
            )
        ]


def exclusive(probabilities: dict[Tokens, float]) -> dict[Tokens, float]:
    """Count each reply once, for the longest spelling that it starts with.

    The probability of "Hillary" includes that of "Hillary Clinton", and "Agree" that of "Agree strongly".
    """
    own = dict(probabilities)
    for tail, probability in probabilities.items():
        shorter = next((tail[:end] for end in range(len(tail) - 1, 0, -1) if tail[:end] in own), None)
        if shorter:
            own[shorter] = max(own[shorter] - probability, 0.0)
    return own


def _chunks(requests: Iterable[Request], size: int) -> Iterator[list[Request]]:
    remaining = iter(requests)
    while chunk := list(islice(remaining, size)):
        yield chunk
