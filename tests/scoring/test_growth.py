"""The work grows in step with the journal. It is counted in function calls, which no busy machine can skew."""

import cProfile
import subprocess
import sys

import pytest

from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, counts, put, table

WORLD = World(
    [table("app.Board", name="text"), table("app.Card", name="text", size="int", board_id=">board")],
    [put("board", id=1, name="Old")],
)
SHAPES = {
    "right": lambda n, agent: {"name": f"Card {n}", "size": n},
    "all alike": lambda n, agent: {"name": "Card", "size": 1},
    "all wrong in one column": lambda n, agent: {"name": f"Card {n}", "size": n + agent},
    "all misspelt": lambda n, agent: {"name": f"The card numbered {n:05}{'!' * agent}", "size": agent},
}


def play(shape, boards, agent):
    first = 10**6 * (agent + 1)
    operations = []
    for board in range(boards):
        cards = [
            put("card", id=first + n, board_id=first + board, **shape(n, agent))
            for n in range(board * 9, board * 9 + 9)
        ]
        operations.append(Op(put("board", id=first + board, name="Board"), *cards, put("board", id=1, name=str(board))))
    return WORLD.play(*operations, method="POST", body={"name": "Board"})


@pytest.mark.parametrize("name", SHAPES)
def test_ten_times_the_journal_takes_about_ten_times_the_work(name):
    calls = []
    for boards in (10, 10, 100):  # the first also pays for imports
        agent, reference = (play(SHAPES[name], boards, side) for side in (1, 0))
        with cProfile.Profile() as profile:
            result = score(agent, [reference])
        calls.append(sum(entry.callcount for entry in profile.getstats()))
        assert counts(result) == (boards * 10 + 1, 0 if name in ("right", "all alike") else boards * 9, 0, 0)
    assert calls[2] < 12 * calls[1]


def test_scoring_imports_neither_django_nor_anything_heavy():
    code = (
        "import sys; from tests.scoring.test_growth import *;"
        "assert score(play(SHAPES['right'], 3, 1), [play(SHAPES['right'], 3, 0)]).passed;"
        "print(*{'django', 'scipy', 'numpy', 'rapidfuzz'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""
