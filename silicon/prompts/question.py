"""How an item is put to a model."""

from dataclasses import dataclass
from string import ascii_uppercase

from silicon.errors import InputError
from silicon.survey import Item

INSTRUCTIONS = "You are taking part in a survey as the person described. Answer as that person would."


@dataclass(frozen=True)
class Prompt:
    messages: tuple[tuple[str, str], ...]  # for a chat model
    text: str  # what the model continues
    spellings: dict[str, tuple[str, ...]]  # an option's code -> the replies that choose it, in the order shown


def ask(backstory: str, item: Item, *, chat: bool, words: bool, introduction: str = "") -> Prompt:
    """The prompt for one respondent and item. With `words` the model answers in the option's words, else by letter."""
    stem = item.stem if words else ""
    lines = [item.question or f"What is your {item.name.replace('_', ' ')}?"]
    spellings: dict[str, tuple[str, ...]] = {}
    if item.categorical and words:
        lines += [f"- {label}" for label in item.options.values()]
        spellings = _word_spellings(item, space=bool(stem) or not chat)
        request = "Reply with one of these options."
    elif item.categorical:
        if len(item.options) > len(ascii_uppercase):
            raise InputError(f"{item.name} has {len(item.options)} options, too many for letters; merge some of them.")
        letters = dict(zip(item.options, ascii_uppercase, strict=False))
        lines += [f"{letters[code]}. {label}" for code, label in item.options.items()]
        spellings = {code: (letter, f" {letter}") for code, letter in letters.items()}
        request = "Reply with the letter of your answer and nothing else."
    else:
        request = "Reply with one number and nothing else." if item.kind == "numeric" else ""
    if chat:
        person = f"{introduction}{backstory}\n\n" if backstory else ""
        question = "\n".join(filter(None, [*lines, request]))
        return Prompt((("system", INSTRUCTIONS), ("user", person + question)), stem, spellings)
    if stem:
        return Prompt((), f"{backstory} {stem}".lstrip(), spellings)
    return Prompt((), "\n".join([f"{backstory}\n\nQuestion: {lines[0]}", *lines[1:], "My answer:"]).lstrip(), spellings)


def _word_spellings(item: Item, space: bool) -> dict[str, tuple[str, ...]]:
    spellings = {}
    owners: dict[str, str] = {}
    for code, label in item.options.items():
        words = (label, *item.spellings.get(code, ()))
        cased = dict.fromkeys(first + word[1:] for word in words for first in (word[0].upper(), word[0].lower()))
        spellings[code] = tuple(" " * space + word for word in cased)
        for word in cased:
            if owners.setdefault(word, code) != code:
                raise InputError(
                    f"The options {owners[word]} and {code} of {item.name} both read '{word}', so a model cannot "
                    "choose between them; merge or relabel them in an instrument."
                )
    return spellings
