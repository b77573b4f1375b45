"""
Estimates with 95% intervals. Trials of one task resemble each other, so the task is the unit: each function takes one
figure for each task.

An interval is Student's, after adding two imaginary tasks, as Agresti and Coull (1998) do for a proportion and Agresti
and Min (2005) for a paired one. Without them, three tasks that all pass would claim certainty.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from statistics import fmean


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def interval(self) -> list[float]:
        return [self.low, self.high]


def mean(by_task: Sequence[float]) -> Estimate:
    """The mean of figures that range from 0 to 1."""
    return _estimate(by_task, imaginary=[(0, 1), (1, 1)], floor=0)


def difference(by_task: Sequence[float]) -> Estimate:
    """
    The mean of paired differences, which range from −1 to 1. The imaginary tasks are one with no difference, and half a
    task in each direction with the largest difference that was seen.
    """
    if len(by_task) == 1:
        return Estimate(by_task[0], -1.0, 1.0)
    reach = max(map(abs, by_task)) or 1
    return _estimate(by_task, imaginary=[(-reach, 0.5), (0, 1), (reach, 0.5)], floor=-1)


def _estimate(values: Sequence[float], imaginary: list[tuple[float, float]], floor: float) -> Estimate:
    """`imaginary` holds (value, weight) pairs. They affect the interval, but not the estimate itself."""
    from scipy.special import stdtrit

    weighted = [(value, 1.0) for value in values] + imaginary
    count = sum(weight for _, weight in weighted)
    centre = sum(value * weight for value, weight in weighted) / count
    variance = sum(weight * (value - centre) ** 2 for value, weight in weighted) / count
    margin = float(stdtrit(count - 1, 0.975)) * sqrt(variance / count)
    value = fmean(values)
    return Estimate(value, max(float(floor), min(centre - margin, value)), min(1.0, max(centre + margin, value)))


def pass_at(k: int, passed: int, trials: int) -> float:
    """pass@k: the chance that at least one of k trials, drawn from these, passed."""
    return 1 - comb(trials - passed, k) / comb(trials, k)


def pass_all(k: int, passed: int, trials: int) -> float:
    """pass^k: the chance that all of k trials, drawn from these, passed."""
    return comb(passed, k) / comb(trials, k)


def paired_test(ours: int, theirs: int) -> float:
    """
    Of the pairs of trials in which only one side passed, `ours` went one way. Returns the chance of so many if both
    ways were equally likely: McNemar's one-sided mid-p, which Fagerland, Lydersen and Laake (2013) advise for few
    pairs.
    """
    pairs = ours + theirs
    return float((2 * sum(comb(pairs, k) for k in range(theirs)) + comb(pairs, theirs)) / 2 ** (pairs + 1))
