"""`pytest tests/runs/test_statistics.py -s` prints the coverage figures of docs/runs.md."""

from itertools import combinations

import numpy as np
import pytest

from cowscore_django.runs.reports import statistics

REPEATS = 1000
TASKS = (5, 10, 20, 50)


def rates(trials, a, b):
    return (
        statistics.mean,
        a / (a + b),
        lambda random, shape: random.binomial(trials, random.beta(a, b, shape)) / trials,
    )


def equal_agents(trials):
    def draw(random, shape):
        ease = random.random(shape)
        return (random.binomial(trials, ease) - random.binomial(trials, ease)) / trials

    return statistics.difference, 0, draw


WORLDS = {
    "rate 0.5, one trial a task": rates(1, 1, 1),
    "rate 0.9, one trial a task": rates(1, 9, 1),
    "rate 0.5, tasks that nearly always or never pass": rates(5, 0.2, 0.2),
    "rate 0.9, tasks that nearly always or never pass": rates(5, 0.45, 0.05),
    "rate 0.5, tasks alike": rates(5, 5, 5),
    "equal agents, one trial a task": equal_agents(1),
    "equal agents, five trials a task": equal_agents(5),
    "a noisy gain everywhere": (statistics.difference, 0.1, lambda random, shape: random.normal(0.1, 0.15, shape)),
    "a gain on half of the tasks": (
        statistics.difference,
        0.2,
        lambda random, shape: random.binomial(1, 0.5, shape) * 0.4,
    ),
}


def coverage(estimate, truth, draw, tasks):
    estimates = map(estimate, draw(np.random.default_rng(7), (REPEATS, tasks)).tolist())
    return sum(found.low <= truth <= found.high for found in estimates) / REPEATS


@pytest.mark.parametrize("world", WORLDS)
def test_intervals_hold_the_truth_about_as_often_as_they_say(world):
    found = [coverage(*WORLDS[world], tasks) for tasks in TASKS]
    print(world, found)
    assert min(found) >= 0.92
    assert found[-1] <= 0.985, "an interval that always holds is too wide"


def test_a_rare_large_difference_needs_many_tasks():
    def draw(random, shape):
        return random.normal(0, 0.05, shape) + 0.8 * random.binomial(1, 0.1, shape)

    found = [coverage(statistics.difference, 0.08, draw, tasks) for tasks in TASKS]
    print("a large gain on one task in ten", found)
    assert found[0] < 0.9 < found[-1]


def test_a_few_perfect_tasks_claim_no_certainty():
    assert statistics.mean([1, 1, 1]).low < 0.5
    assert statistics.mean([1] * 100).low > 0.95
    assert statistics.difference([0, 0, 0]).high > 0.3
    assert statistics.difference([1, 1, 1]).low < 0 < statistics.difference([0.1] * 4).low
    assert statistics.difference([0.4]).interval == [-1, 1]


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_k_is_the_share_of_all_draws(k):
    draws = list(combinations([True, True, True, False, False], k))
    assert statistics.pass_at(k, 3, 5) == pytest.approx(sum(map(any, draws)) / len(draws))
    assert statistics.pass_all(k, 3, 5) == pytest.approx(sum(map(all, draws)) / len(draws))
