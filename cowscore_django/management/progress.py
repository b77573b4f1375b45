"""A run's progress, on stderr."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress

from cowscore_django.models import Run, Task
from cowscore_django.output import Output, plain
from cowscore_django.runs.reports.results import results_of
from cowscore_django.scoring.report.texts import words


class RunProgress:
    """Progress on stderr: a bar on a terminal, and otherwise a line for each trial."""

    def __init__(self, run: Run, out: Output, bar: progress.Progress) -> None:
        self._run, self._out, self._bar = run, out, bar
        self._statuses: Counter[str] = Counter()
        self._id = bar.add_task("", total=run.trials.count())

    def replaying(self, task: Task) -> None:
        self._bar.update(self._id, description=f"Preparing {task.slug}")

    def begin(self) -> None:
        self._statuses.update(result.status for result in results_of(self._run.trials.all()))
        del self._statuses["pending"]
        self.ended([])

    def ended(self, trial_ids: list[int]) -> None:
        for result in results_of(self._run.trials.filter(pk__in=trial_ids)):
            self._statuses[result.status] += 1
            if self._bar.disable and not self._out.as_json:
                self._out.errors.print(plain(f"{result.trial}: {words(result.status)}"), soft_wrap=True)
        tally = ", ".join(f"{count} {words(status)}" for status, count in self._statuses.most_common())
        self._bar.update(self._id, completed=self._statuses.total(), description=tally or "Running")


@contextmanager
def show_progress(run: Run, out: Output) -> Iterator[RunProgress]:
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    text = progress.TextColumn("{task.description}", markup=False)
    bar = progress.Progress(
        *columns, text, console=out.errors, transient=True, redirect_stdout=False, disable=not out.errors.is_terminal
    )
    if bar.disable:  # some versions of rich print an empty line when a disabled bar is closed
        yield RunProgress(run, out, bar)
    else:
        with bar:
            yield RunProgress(run, out, bar)
