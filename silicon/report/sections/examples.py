"""A few prompts as the model saw them, with its replies."""

from silicon.report.blocks import Section, Verbatim
from silicon.report.result import Result

ORDER = 80


def build(result: Result) -> Section | None:
    blocks = []
    for example in result.examples:
        blocks.append(Verbatim(example["prompt"], f"Prompt for {result.label(example['item'])} ({example['source']})"))
        blocks.append(Verbatim(example["reply"], "Reply"))
    return Section("Example prompts", blocks) if blocks else None
