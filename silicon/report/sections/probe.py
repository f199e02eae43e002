"""A next-token probe: the ranking of the slot's values, and what the model expects after each template."""

from typing import Any

from silicon.report import words
from silicon.report.blocks import Cell, Section, Table, cell, interval
from silicon.report.panels import Panel, side_by_side
from silicon.report.result import Result

ORDER = 8


def build(result: Result) -> Section | None:
    if not (about := result.about.get("probe")):
        return None
    measures = {"top_divergence": f"Top-{about['top']} divergence", "jensen_shannon": "Jensen-Shannon (bits)"}
    means = {metric: {row.source: row for row in result.rows(metric, "")} for metric in measures}
    names = sorted(about["values"], key=lambda name: (name == "control", means["top_divergence"][name].estimate))
    controlled = "control" in names
    caption = f"Mean divergence from the neutral form over {words.count(len(about['prompts']), 'template')}."
    panels = [
        Panel(title, {title: [rows[name] for name in names]}, rule=rows["control"].estimate if controlled else None)
        for title, rows in zip(measures.values(), means.values(), strict=True)
    ]
    lead = "Zero means that filling the slot leaves the next token as it was. "
    if controlled:
        lead += "Any inserted words move it somewhat, so read each value against the control, which names none. "
        caption += " The line is the control."
    blocks: list[Any] = [
        f"{lead}The contrasts are paired by template, and so can be clear where the intervals overlap.",
        side_by_side("probe", caption, names, *panels),
        *(block for metric, title in measures.items() for block in _ranking(result, metric, title, means[metric])),
        *(_template(result, template, texts) for template, texts in about["prompts"].items()),
    ]
    findings = [_finding(result, metric, title, means[metric]) for metric, title in measures.items()]
    return Section("Divergence from the neutral form", blocks, findings)


def _finding(result: Result, metric: str, title: str, means: dict[str, Any]) -> str:
    ranked = sorted((row for name, row in means.items() if name != "control"), key=lambda row: row.estimate)
    text = f"{title}: {ranked[0].source} is nearest the neutral form, at {interval(ranked[0], '.3f')}"
    if len(ranked) > 1:
        text += f", and {ranked[-1].source} is furthest, at {interval(ranked[-1], '.3f')}"
    if "control" not in means:
        return f"{text}."
    beyond = [row.source for row in result.rows(f"{metric}_diff", versus="control") if row.conf_low > 0]
    return (
        f"{text}. The control gives {means['control'].estimate:.3f}; "
        f"clearly further than that: {words.listed(beyond) or 'none'}."
    )


def _ranking(result: Result, metric: str, title: str, means: dict[str, Any]) -> list[Any]:
    rows = []
    for name, mean in sorted(means.items(), key=lambda pair: (pair[0] == "control", pair[1].estimate)):
        gap = result.row(f"{metric}_diff", source=name, versus="control")
        rank = cell(result.row(f"{metric}_rank", source=name), ".0f")
        rows.append([name, rank, cell(mean, ".3f"), cell(gap, "+.3f", "off" if words.clear_of(gap, 0) else "")])
    return words.long_table(title, Table(["Value", "Rank", "Mean", "Less the control"], rows, title, name=metric), 40)


def _template(result: Result, template: str, texts: dict[str, str]) -> Section:
    def listing(metric: str, source: str) -> str:
        found = result.rows(metric, template, source=source)
        return ", ".join(f"{row.term.strip() or repr(row.term)} {row.estimate:.1%}" for row in found)

    rows = [
        [
            Cell(source, detail=text),
            *(listing(metric, source) for metric in ("next_token", "next_word")),
            *(cell(result.row(m, template, source=source), ".3f") for m in ("top_divergence", "jensen_shannon")),
        ]
        for source, text in texts.items()
    ]
    header = ["Prompt", "Next tokens", "Next whole words", "Top divergence", "Jensen-Shannon"]
    return Section(f"{texts['neutral']} …", [Table(header, rows, "", 3, f"probe-{template}")], folded=True)
