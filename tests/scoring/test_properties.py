"""What must hold for any session. Rows draw on few values, so that many are equal and only their relations differ."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cowscore_django.scoring.equivalences.assignment import assign
from cowscore_django.scoring.result import score
from tests.scoring.build import LATER, Op, World, drop, put, table

OLD = range(1, 5)
TABLES = [
    table("app.Board", name="text", size="int"),
    table("app.Tag", name="text", size="int"),
    table("app.Card", name="text", size="int", board_id=">board", parent_id=">card"),
    table("app.Link", size="int", card_id=">card", tag_id=">tag"),
]
WORLD = World(TABLES, [put(t.name, id=key, size=0) for t in TABLES[:3] for key in OLD])
quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)


@st.composite
def plans(draw):
    """Writes to distinct rows. New rows have keys from 100 up, and point only at earlier ones."""
    writes, keys = [], {t.name: [1] for t in TABLES}
    for key in range(100, 100 + draw(st.integers(1, 14))):
        kind = draw(st.sampled_from(TABLES))
        values = {"id": key, "size": draw(st.integers(1, 2))}
        for column in kind.columns:
            if column.references:
                values[column.name] = draw(st.sampled_from(keys[column.references[0]][::-1]))
            elif column.name == "name":
                values["name"] = draw(st.sampled_from(["Buy seeds", "Dig beds"]))
        writes.append(put(kind.name, **values))
        keys[kind.name].append(key)
    for name, key in draw(
        st.lists(st.tuples(st.sampled_from(["board", "card"]), st.sampled_from(OLD[1:])), unique=True)
    ):
        writes.append(drop(name, id=key) if draw(st.booleans()) else put(name, id=key, size=draw(st.integers(1, 2))))
    return writes


def retold(writes, random):
    """The same work under other keys, in any order that makes each row before it is pointed at."""
    new = [values["id"] for _, values, _ in writes if values["id"] >= 100]
    keys = dict(zip(new, random.sample(range(100, 130), len(new)), strict=True))
    waiting, done, result = list(writes), set(), []
    while waiting:
        ready = [w for w in waiting if all(v in done for n, v in w[1].items() if n.endswith("_id") and v >= 100)]
        name, values, deleted = write = random.choice(ready)
        waiting.remove(write)
        done.add(values["id"])
        result.append((name, {n: keys.get(v, v) if n.endswith("id") else v for n, v in values.items()}, deleted))
    return result


@quick
@given(plans())
def test_a_session_against_itself_scores_one(writes):
    attempt = WORLD.play(*writes)
    result = score(attempt, [attempt])
    assert (result.passed, result.figures.overall, result.efficiency) == (True, 1, 1)


@quick
@given(plans(), st.randoms(use_true_random=False), st.booleans())
def test_keys_and_the_order_of_independent_operations_do_not_matter(writes, random, bulk):
    again = retold(writes, random)
    result = score(WORLD.play(*([Op(*again)] if bulk else again), at=LATER), [WORLD.play(*writes)])
    assert (result.passed, result.figures.overall) == (True, 1), result.feedback


@quick
@given(plans(), st.randoms(use_true_random=False))
def test_any_one_wrong_value_fails_at_the_operation_that_wrote_it(writes, random):
    again = retold(writes, random)
    index = random.choice([index for index, (_, _, deleted) in enumerate(again) if not deleted])
    values = again[index][1]
    column = random.choice([name for name in values if name != "id"])
    values[column] = "Buy weeds" if column == "name" else 77
    result = score(WORLD.play(*again), [WORLD.play(*writes)])
    assert not result.passed
    assert result.figures.overall < 1
    assert result.operations[index + 1].verdict == "harmful"


@quick
@given(plans() | st.just([]), plans(), st.randoms(use_true_random=False))
def test_utilities_add_up_to_the_change_in_the_overall_score(wanted, writes, random):
    for name, values, deleted in random.sample(writes, len(writes) // 2):
        if not deleted:
            writes.append(random.choice([drop(name, id=values["id"]), put(name, id=values["id"], size=3)]))
    reference = [WORLD.play(*wanted)]
    start, result = score(WORLD.play(), reference).figures, score(WORLD.play(*writes), reference)
    judgements = result.operations.values()
    assert sum(j.utility for j in judgements) == pytest.approx(result.figures.overall - start.overall)
    assert sum(j.structure for j in judgements) == pytest.approx(result.figures.structure - start.structure)
    assert all(0 <= j.running <= 1 for j in judgements)
    assert (result.figures.overall == 1) is result.passed
    states = [row["state"] for row in result.rows()]
    assert [states.count(state) for state in ("wrong", "missing", "extra")] == [
        getattr(result.figures, state) for state in ("wrong", "missing", "extra")
    ]


@quick
@given(st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 3)), st.integers(1, 9)))
def test_the_assignment_is_the_best_there_is(weights):
    def best(left, used):
        options = [w + best(left + 1, used | {j}) for (i, j), w in weights.items() if i == left and j not in used]
        return max([*options, best(left + 1, used)]) if left < 4 else 0

    pairs = assign(weights)
    assert len({i for i, _ in pairs}) == len({j for _, j in pairs}) == len(pairs)
    assert sum(weights[pair] for pair in pairs) == best(0, frozenset())
