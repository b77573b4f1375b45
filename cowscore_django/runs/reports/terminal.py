"""Print runs and comparisons to a terminal."""

from cowscore_django.output import Output, plain
from cowscore_django.runs.reports.comparison import RunComparison
from cowscore_django.runs.reports.statistics import Estimate
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tool_surface import EndpointStats, ToolSurface
from cowscore_django.scoring.report.texts import cut, figure, percent, signed, words

_STYLES = {"regressed": "red", "improved": "green"}
_SHOWN = 10


def show_summary(summary: RunSummary, out: Output) -> None:
    rows = []
    for task in summary.tasks:
        style = "green" if task.passed == len(task.results) else "red" if task.mean() is not None else "yellow"
        passed = plain(f"{task.passed}/{len(task.results)}", style)
        rows.append([task.slug, passed, figure(task.mean()), _short(task.reason)])
    out.table(["task", "passed", "overall", "why not"], rows)
    out.line()
    rate = summary.rate
    out.line(
        f"{summary.run.label}: {summary.passed} of {summary.trials} passed, {percent(rate.value)} "
        f"(95% interval {percent(rate.low)} to {percent(rate.high)})",
        "bold",
    )
    others = {"crashed": summary.crashed, "timed out": summary.timed_out, "not run yet": summary.pending}
    if any(others.values()):
        out.line("Of the rest: " + ", ".join(f"{count} {name}" for name, count in others.items() if count))
    if summary.means:
        means = (
            f"{name} {_with_interval(summary.means[name])}"
            for name in ("overall", "structure", "content", "efficiency")
        )
        out.line("Mean " + ", ".join(means))
    for k, at_least_one, every in summary.reliability[1:]:
        out.line(f"pass@{k} {_with_interval(at_least_one)}, pass^{k} {_with_interval(every)}")
    if len(summary.tasks) < 4:
        out.line("Intervals count tasks, not trials: add tasks to narrow them.", "dim")
    if (tokens := summary.usage["input_tokens"]) is not None:
        out.line(f"Tokens: {tokens:,} in, {summary.usage['output_tokens'] or 0:,} out")
    for each in summary.uncontained:
        out.line(f"In {each.sessions} of {summary.trials} trials. {each}", "yellow")
    for result in summary.met_outside[:_SHOWN]:
        out.line(f"The goal of {result.trial} was met outside its session. Did the agent go round it?", "bold red")
    if summary.errors:
        out.line()
        out.line(f"Errors, which are not the agent's fault: {summary.errors}. Try again with --retry-errors.", "yellow")
        for reason, results in summary.error_reasons[:_SHOWN]:
            more = f" and {len(results) - 1} more" if len(results) > 1 else ""
            out.line(f"  {results[0].trial}{more}: {reason}")


def show_surface(surface: ToolSurface, out: Output, most: int = _SHOWN) -> None:
    if surface.troubled:
        out.line()
        out.line("Tool surface, by impact", "bold")
    for place, endpoint in enumerate(surface.troubled[:most], 1):
        _show_endpoint(place, endpoint, out)
    if (more := len(surface.troubled) - most) > 0:
        out.line(f"… and {more} more, in `cowscore report` with --json or --format html.", "dim")
    if surface.empty_discoveries:
        out.line()
        out.line(f"Searches of the API's schema that found nothing: {_with_counts(surface.empty_discoveries)}")


def _show_endpoint(place: int, endpoint: EndpointStats, out: Output) -> None:
    common = endpoint.commonest
    out.line(f"{place}. {endpoint}", "bold")
    causes = f" ({words(_with_counts(common['causes']))})" if endpoint.causes else ""
    out.line(
        f"   impact {endpoint.impact:.2f}; {len(endpoint.faults)} of {endpoint.calls} calls went wrong{causes}; "
        f"trials lost: {endpoint.trials_lost}"
    )
    if endpoint.failing_actions:
        out.line(f"   with the action: {_with_counts(common['failing_actions'])}", "red")
    if endpoint.requests:
        out.line(f"   sends: {_with_counts(common['requests'])}", "dim")
    if endpoint.before_host:
        out.line(f"   failed before reaching the host: {endpoint.before_host}", "red")
    if endpoint.ignored:
        out.line(f"   silently ignored: {_with_counts(common['ignored_fields'])}", "red")
    for text, count in common["errors"]:
        out.line(f"   {count} × {_short(text, 160)}")
    if endpoint.searches:
        out.line(f"   found nothing: {_with_counts(common['empty_searches'])}")
    for example in endpoint.examples[:1]:
        where = f" (operation {example.operation})" if example.operation else ""
        out.line(f"   example: cowscore show {example.session}{where}", "dim")


def show_comparison(comparison: RunComparison, out: Output) -> None:
    out.line(comparison.pass_sentence, "bold")
    out.line()
    if changed := [task for task in comparison.tasks if task.change != "same"]:
        rows = []
        for task in changed:
            sides = (f"{side.passed}/{len(side.results)} ({figure(side.overall)})" for side in (task.a, task.b))
            rows.append([task.task, *sides, signed(task.difference), plain(task.change, _STYLES[task.change])])
        out.table(["task", comparison.a.label, comparison.b.label, "difference", ""], rows)
        out.line()
    tally = ", ".join(f"{len(comparison.changed(change))} {change}" for change in ("regressed", "improved", "same"))
    out.line(f"Pairs of trials compared: {comparison.pairs}. Tasks: {tally}.")
    if comparison.left_out:
        out.line(f"Left out: {len(comparison.left_out)}", "yellow")
        for trial in comparison.left_out[:_SHOWN]:
            out.line(f"  {trial.task} #{trial.trial}: {_short(trial.reason, 160)}")
        if len(comparison.left_out) > _SHOWN:
            out.line("  … and more, which --json lists.")
    overall, passes = comparison.difference, comparison.pass_difference
    out.line(
        f"Mean overall {figure(comparison.overall_a)} → {figure(comparison.overall_b)}: {signed(overall.value)} "
        f"(95% interval {signed(overall.low)} to {signed(overall.high)})"
    )
    out.line(f"Pass rate: {signed(passes.value)} (95% interval {signed(passes.low)} to {signed(passes.high)})")
    out.line(comparison.sentence, "bold")


def _with_interval(estimate: Estimate) -> str:
    return f"{figure(estimate.value)} ({figure(estimate.low)} to {figure(estimate.high)})"


def _with_counts(counts: list[tuple[str, int]]) -> str:
    return ", ".join(f"{_short(text)} ×{count}" for text, count in counts)


def _short(text: str, length: int = 110) -> str:
    return cut(" ".join(text.split()), length)
