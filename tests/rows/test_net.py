import random

import pytest

from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Net
from cowscore_django.rows.values import split_row


def history(dice, table):
    """Random changes, which are also made to `table`."""
    for _ in range(dice.randint(1, 25)):
        key, values = str(dice.randint(1, 4)), {name: dice.choice(["x", "y", None]) for name in "ab"}
        old = table.pop(key, None)
        if old is None:
            table[key] = {"id": key, **values}
            yield RowChange("t", "insert", {"id": key}, {}, dict(table[key]))
        elif dice.random() < 0.3:
            yield RowChange("t", "delete", {"id": key}, old, {})
        else:
            moved = str(dice.randint(1, 4))
            new = {"id": key if moved in table else moved, **values}
            table[new["id"]] = new
            after = {name: value for name, value in new.items() if old[name] != value}
            yield RowChange("t", "update", {"id": key}, {name: old[name] for name in after}, after)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_net_leads_to_where_the_history_did(checkpoint):
    for seed in range(1000):
        start = {key: {"id": key, "a": "x", "b": None} for key in "12"}
        end = {key: dict(row) for key, row in start.items()}
        changes = list(history(random.Random(seed), end))
        half = len(changes) // 2 if checkpoint else 0
        net = list(Net(changes[half:], Net(changes[:half])))

        rows = []
        for row in net:
            old = {} if row.action == "insert" else start.pop(row.key["id"])
            assert old.items() >= row.before.items(), seed
            rows += [] if row.action == "delete" else [old | row.after]
        assert {row["id"]: row for row in [*start.values(), *rows]} == end, seed


def test_what_production_wrote_in_between_is_not_the_sessions():
    first = RowChange("t", "update", {"id": "1"}, {"a": "0"}, {"a": "1"}, {"b": "before production"})
    second = RowChange("t", "update", {"id": "1"}, {"a": "1"}, {"a": "2"}, {"b": "after production"})
    [row] = Net([first, second])
    assert (row.before, row.after) == ({"a": "0"}, {"a": "2"})


def test_split_row():
    assert split_row('(1,,"","a ""b"", (c)","\\\\x00",)') == ["1", None, "", 'a "b", (c)', "\\x00", None]
    assert split_row("()") == [None]
