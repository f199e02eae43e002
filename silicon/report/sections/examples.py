"""A few prompts as the model saw them, with its replies."""

from silicon.report.blocks import Section, Verbatim
from silicon.report.result import Result
from silicon.report.words import title

ORDER = 80


def build(result: Result) -> Section | None:
    several = len({example["source"] for example in result.examples}) > 1
    blocks = [
        Section(
            title(result, example["item"]) + (f" ({example['source']})" if several else ""),
            [Verbatim(example["prompt"], "Prompt"), Verbatim(example["reply"], "Reply")],
            folded=index > 0,
        )
        for index, example in enumerate(result.examples)
    ]
    lead = "These prompts hold real respondents' answers. Check the survey's terms before you share this page."
    return Section("Prompts", [lead, *blocks]) if blocks else None
