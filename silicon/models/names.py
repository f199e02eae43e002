"""Masking people's names with a named-entity model on this computer."""

import re
from collections.abc import Sequence
from importlib.util import find_spec

from silicon.errors import InputError

FINDER = "dslim/bert-base-NER"
MARK = "[name]"
OVERLAP = 64  # tokens that the windows of a long text share


def mask_names(texts: Sequence[str], finder: str = FINDER) -> list[str]:
    """The texts with a mark for each name. Without a model that finds names it raises, and lets none through."""
    refusal = "Names must be masked before any text is sent, and nothing was sent."
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(f'{refusal} That needs torch and transformers; run pip install ".[local]".')
    from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

    from silicon.models import checkpoint

    try:
        checkpoint.locate(finder)
        network, tokenizer = (
            checkpoint.load(each, finder) for each in (AutoModelForTokenClassification, AutoTokenizer)
        )
    except InputError as error:
        raise InputError(f"{refusal} {error}") from None
    if not any(_is_person(label) for label in network.config.label2id):
        raise InputError(f"{refusal} The model '{finder}' has no label for people; use one like {FINDER}.")
    tokenizer.model_max_length = min(tokenizer.model_max_length, 512)
    find = pipeline("token-classification", network, tokenizer=tokenizer, aggregation_strategy="max", stride=OVERLAP)

    vocabulary = tokenizer.get_vocab()

    def recased(word: re.Match[str]) -> str:
        """A capital for any word that the model does not know in lower case."""
        lower = word[0].lower()
        return word[0] if word[0].istitle() else lower if lower in vocabulary else lower.capitalize()

    def masked(text: str) -> str:
        # The model leans on capitals, which people leave out or use throughout, so it reads the text both ways.
        forms = dict.fromkeys([text, re.sub(r"\b[A-Za-z]{2,}\b", recased, text)])
        hidden = bytearray(len(text))
        for found in (found for form in forms for found in find(form) if _is_person(found["entity_group"])):
            hidden[found["start"] : found["end"]] = b"\1" * (found["end"] - found["start"])
        for run in reversed(list(re.finditer(b"\1+", hidden))):
            text = text[: run.start()] + MARK + text[run.end() :]
        return text

    done = {text: masked(text) for text in set(texts) if text.strip()}
    return [done.get(text, text) for text in texts]


def _is_person(label: str) -> bool:
    return label.upper().rpartition("-")[2] in ("PER", "PERSON")
