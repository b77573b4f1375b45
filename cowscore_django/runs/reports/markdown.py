"""A run, or a comparison of two, as Markdown for a pull request."""

import re
from collections.abc import Iterable, Sequence

from cowscore_django.runs.reports.comparison import RunComparison
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tool_surface import ToolSurface
from cowscore_django.scoring.report.texts import cut, figure, percent

_MOST_ROWS = 50  # a comment on GitHub may have 65,536 characters
_MOST_TOOLS = 5


def run_markdown(summary: RunSummary) -> str:
    rate, failing = summary.rate, [task for task in summary.tasks if task.passed < len(task.results)]
    lines = [
        f"### {_code(summary.run.label)}: {summary.passed} of {summary.trials} passed",
        "",
        f"Pass rate {percent(rate.value)} (95% interval {percent(rate.low)} to {percent(rate.high)}). "
        f"Mean overall {figure(summary.overall)}. Errors, which are not the agent's fault: {summary.errors}.",
    ]
    rows = [(_code(task.slug), f"{task.passed}/{len(task.results)}", _code(task.reason)) for task in failing]
    return "\n".join([*lines, *_table(("task", "passed", "why not"), rows), *_surface(summary)]) + "\n"


def comparison_markdown(comparison: RunComparison) -> str:
    word = {"better": "is better than", "worse": "is worse than"}.get(comparison.verdict, "cannot be told from")
    lines = [f"### {_code(comparison.b.label)} {word} {_code(comparison.a.label)}", "", comparison.pass_sentence]
    if comparison.regression:
        lines += ["", f"**Regression:** {_code(comparison.regression, 600)}"]
    rows = [
        (_code(task.task), *(f"{side.passed}/{len(side.results)}" for side in (task.a, task.b)), task.change, why)
        for task in comparison.tasks
        if task.change != "same"
        for why in [_code(task.b.worst.why)]
    ]
    lines += _table(("task", "before", "after", "change", "why not, now"), rows)
    lines += ["", f"Mean overall {figure(comparison.overall_a)} → {figure(comparison.overall_b)}."]
    lines[-1] += f" Trials left out as errors or unpaired: {len(comparison.left_out)}." * bool(comparison.left_out)
    return "\n".join([*lines, *_surface(RunSummary(comparison.b))]) + "\n"


def _surface(summary: RunSummary) -> list[str]:
    rows = []
    for each in ToolSurface(summary).troubled[:_MOST_TOOLS]:
        ignored = f"silently ignored: {', '.join(each.ignored)}" if each.ignored else ""
        said = ignored or next((text for text, _ in each.errors.most_common(1)), "")
        rows.append((_code(each.name), f"{len(each.faults)} of {each.calls}", str(each.trials_lost), _code(said)))
    return _table(("tool or endpoint", "calls gone wrong", "trials lost", "most often"), rows)


def _table(headers: Sequence[str], rows: Sequence[Iterable[str]]) -> list[str]:
    lines = [f"| {' | '.join(cells)} |" for cells in (headers, ["---"] * len(headers), *rows[:_MOST_ROWS])]
    more = ["", f"And {len(rows) - _MOST_ROWS} more."] if len(rows) > _MOST_ROWS else []
    return ["", *lines, *more] if rows else []


def _code(text: str, longest: int = 200) -> str:
    """In a code span, an agent's text makes no link, image, HTML or @mention, and without `|` it ends no cell."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cut(" ".join(text.split()), longest))
    return f"`{plain.translate(str.maketrans('`|', 'ʼ¦'))}`" if plain else ""  # noqa: RUF001
