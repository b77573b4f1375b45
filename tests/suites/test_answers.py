import pytest

from cowscore_django.scoring.equivalences import answers


@pytest.mark.parametrize(
    ("wanted", "answer", "ok"),
    [
        ("42", "42\n", True),
        ("42", "42 bugs", False),
        ({"icontains": "3 BUGS"}, "I closed 3 bugs.", True),
        ({"contains": "3 BUGS"}, "I closed 3 bugs.", False),
        ({"icontains": ["web-3", "web-5"]}, "WEB-3 only", False),
        ({"in": ["yes", "no"]}, "no", True),
        ({"in": ["yes", "no"]}, "not", False),
        ({"istartswith": "done", "endswith": "."}, "Done, all of it.", True),
        ({"iregex": r"\bweb-\d+$"}, "It is WEB-21", True),
        ({"regex": ".*"}, None, False),
    ],
)
def test_answer(wanted, answer, ok):
    assert answers.check(wanted, answer).ok is ok
