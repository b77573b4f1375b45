"""Time contenders in turn, so that whatever else the machine does falls on all of them alike."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Rounds = list[float]  # the mean seconds of a call, in each round


class WrongAnswer(Exception):
    """Something that was timed did not do its work, so its time means nothing."""


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise WrongAnswer(f"{what}: expected {wanted!r:.300}, found {found!r:.300}")


def interleave(
    contenders: Mapping[str, Callable[[int], object]],
    rounds: int,
    calls: int = 1,
    before_round: Callable[[], object] = lambda: None,
    warm_up: int = 3,
) -> dict[str, Rounds]:
    """
    Every contender is called with 0, then with 1 and so on, in a shuffled order, and all must return the same.
    A round gives a mean, so a cost that comes only now and then, such as a rebuild, counts.
    """
    order, shuffler, number = list(contenders), random.Random(0), 0
    times: dict[str, Rounds] = {name: [] for name in order}
    for size in [warm_up, *[calls] * rounds]:
        before_round()
        spent = dict.fromkeys(order, 0.0)
        for _ in range(size):
            shuffler.shuffle(order)
            answers = {}
            for name in order:
                started = time.perf_counter()
                answers[name] = contenders[name](number)
                spent[name] += time.perf_counter() - started
            for name, answer in answers.items():
                expect(answer, answers[order[0]], f"{name} beside {order[0]}")
            number += 1
        for name in order:
            times[name].append(spent[name] / max(size, 1))
    return {name: means[1:] for name, means in times.items()}


@dataclass(frozen=True)
class Finding:
    what: str
    figure: str
    spread: str = ""
    detail: str = ""
    target: str = ""
    met: bool | None = None


def ratio(
    what: str, top: Rounds, bottom: Rounds, at_most: float | None = None, at_least: float | None = None
) -> Finding:
    """The median of the rounds' ratios. The spread is their quartiles, or with under five rounds their range."""
    ratios = [a / b for a, b in zip(top, bottom, strict=True)]
    middle = statistics.median(ratios)
    low, _, high = statistics.quantiles(ratios, n=4) if len(ratios) >= 5 else (min(ratios), 0, max(ratios))
    target, met = "", None
    if at_most:
        target, met = f"≤ {at_most:g}×", middle <= at_most
    elif at_least:
        target, met = f"≥ {at_least:g}×", middle >= at_least
    detail = f"{duration(top)} / {duration(bottom)}"
    shown = f"{middle:.3f}" if at_most and at_most < 1.1 else _number(middle)
    return Finding(what, f"{shown}×", f"{_number(low)}–{_number(high)}", detail, target, met)


def duration(rounds: Rounds) -> str:
    seconds = statistics.median(rounds)
    return f"{_number(seconds)} s" if seconds >= 1 else f"{_number(seconds * 1000)} ms"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
