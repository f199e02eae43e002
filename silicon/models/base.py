"""What is sent to a model, and what comes back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Request:
    """Everything that decides a reply, apart from the model."""

    messages: tuple[tuple[str, str], ...] = ()  # (role, content), for a chat model
    text: str = ""  # what the model continues: the whole prompt, or the start of its reply to the messages
    options: tuple[tuple[str, ...], ...] = ()  # each option's spellings, to score; without them the model writes
    temperature: float = 1.0
    max_tokens: int = 16
    seed: int | None = None  # sets one draw apart from every other
    stop: tuple[str, ...] = ()  # a local model ends its reply where it writes one of these


@dataclass(frozen=True)
class Reply:
    text: str = ""
    finish: str = "stop"  # or "length", or "refusal"
    mass: list[float] | None = None  # the probability of each option, not rescaled
    top: dict[str, float] | None = None  # the first token's listed probabilities, where `mass` comes from them
    input_tokens: int = 0
    output_tokens: int = 0


Deliver = Callable[[Request, Reply], None]


class Model(Protocol):
    identity: dict[str, Any]  # whatever about the model can change a reply
    chat: bool  # takes messages
    scores_words: bool  # can score options of several tokens, and continue a reply that was started for it

    def show(self, request: Request) -> dict[str, Any]:
        """The request as the model gets it: its exact `prompt`, or its `messages`."""

    def answer(self, requests: Iterable[Request], deliver: Deliver) -> None:
        """Deliver each reply as soon as there is one, in any order."""
