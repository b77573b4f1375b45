"""How many trials the session servers get through."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.client import Client
from benchmarks.measures.tasks import load
from benchmarks.stage import Stage
from benchmarks.timing import Finding, expect, interleave, ratio

AT_ONCE = 4


def throughput(stage: Stage) -> Iterator[Finding]:
    """
    Scripted trials, four at a time, through two of production's workers: open, five reads, five writes to rows of the
    trial's own, finish. Scoring is left to workers elsewhere. The ratio is the time with one session server / with two.
    """
    count, fronts = stage.sizes.of(24, least=AT_ONCE), {str(n): stage.serve_through(n) for n in (1, 2)}
    load(fronts["1"][0], "trials")
    idle: dict[str, list[float]] = {name: [] for name in fronts}

    def trial(workers: list[Client], number: int) -> None:
        session = workers[number % 2].opened(task="trials")
        for step in range(5):
            row, through = 5 * number + step, session.on(workers[step % 2])
            expect(through.do("update_one", n=row), 1, "rows updated")
            through.do("read_one", n=row)
        session.finish()

    def batch(name: str, n: int) -> None:
        before = _processor_ticks()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(partial(trial, fronts[name]), range(count)))
        spent = [now - then for now, then in zip(_processor_ticks(), before, strict=True)]
        idle[name].append((spent[3] + spent[4]) / max(sum(spent), 1))

    times = interleave({name: partial(batch, name) for name in fronts}, stage.sizes.of(5), warm_up=1)
    for name, rounds in times.items():
        rate, busy = 60 * count / median(rounds), 1 - median(idle[name][1:])
        yield Finding(f"session servers: {name}", f"{rate:,.0f} a minute", detail=f"processors {busy:.0%} busy")
    yield ratio("two against one", times["1"], times["2"])


def _processor_ticks() -> list[int]:
    """The whole machine's. The fourth and fifth are idle time."""
    return [int(ticks) for ticks in Path("/proc/stat").read_text().split()[1:9]]
