"""Stored replies as the rows of answers.csv."""

from typing import Any

from silicon.models import Reply
from silicon.prompts.reply import parse
from silicon.simulation.plan import Call

COLUMNS = ["id", "item", "option", "probability", "value", "draw", "source", "status", "mass"]
LEAST_MASS = 0.01  # below this the model was saying something else, and rescaling would make an answer of noise


def answer_rows(call: Call, reply: Reply | None) -> list[dict[str, Any]]:
    """A row per option for probabilities, otherwise one row. `mass` is the probability that fell on any option."""
    row: dict[str, Any] = {"id": call.id, "item": call.item.name, "draw": call.draw, "status": "ok"}
    if reply is None:
        return [row | {"status": "missing"}]
    if reply.finish == "refusal":
        return [row | {"status": "refused"}]
    if reply.mass is not None:
        row["mass"] = total = sum(reply.mass)
        if total < LEAST_MASS:
            return [row | {"status": "low mass"}]
        options = zip(call.prompt.spellings, reply.mass, strict=True)
        return [row | {"option": option, "probability": mass / total} for option, mass in options]
    answer = parse(reply.text, call.item, call.prompt.spellings)
    if answer is None:
        return [row | {"status": "truncated" if reply.finish == "length" else "unparsed"}]
    return [row | ({"option": answer, "probability": 1} if call.item.categorical else {"value": answer})]
