"""Noise excuses no more than was seen to vary."""

from datetime import datetime, timedelta, timezone

import pytest

from cowscore_django.equality.clocks import Clocks, RunClock, Span
from cowscore_django.equality.noise import Noise
from cowscore_django.equality.variations import differ_only_by

THEN = datetime(2026, 3, 6, 19, 43, 26, tzinfo=timezone.utc)
NOW = THEN + timedelta(days=3, hours=1, seconds=5)


def clock(at):
    return RunClock([Span(at, at, at + timedelta(milliseconds=50))], timezone.utc)


@pytest.mark.parametrize(
    ("first", "second", "same", "other"),
    [
        ("Job 7: charge", "Job 8: charge", "Job 912: charge", "Job 9: refund"),
        ("item-7/a.pdf", "item-8/a.pdf", "item-1/a.pdf", "item-1/b.pdf"),
        ("Wifi: a&(b\nOwe 20", "Wifi: xyz!\nOwe 20", "Wifi: ((&&\nOwe 20", "Wifi: q\nOwe 99"),
        ({"k1": {"price": 20}}, {"k2": {"price": 20}}, {"k3": {"price": 20}}, {"k3": {"price": 1998}}),
        ('{"id":"a1","n":2}', '{"id":"b2","n":2}', '{"id":"c3","n":2}', '{"id":"c3","n":3}'),
        ("2026-03-10T20:43:31.1Z", "2026-03-10T20:43:31.2Z", "2026-03-07T19:43:26Z", "2026-03-13T19:43:26Z"),
        ("On 9 Mar 2026, $31", "On 9 Mar 2026, $31", "On Friday, 6 Mar 2026, $31", "On 6 Mar 2026, $26"),
        ("ORD-20260309204331", "ORD-20260309204331", "ORD-20260306194326", "ORD-20260306194300"),
        ("At 8:43 p.m.", "At 8:43 p.m.", "At 7:43 p.m.", "At 7:43 a.m."),
    ],
)
def test_it_is_as_narrow_as_it_was_seen(first, second, same, other):
    noise = Noise()
    noise.learn(first, second, Clocks(clock(NOW), clock(NOW)))
    assert noise.steady(first, clock(NOW)) == noise.steady(second, clock(NOW))
    noise, clocks = Noise.from_json(noise.to_json()), Clocks(clock(THEN), clock(NOW))
    assert noise.unexplained(same, first, clocks) == []
    assert noise.unexplained(other, first, clocks) != []


def test_a_recomputed_number_excuses_only_itself():
    assert differ_only_by("WEB-1", "WEB-2", {("1", "2")})
    assert not any(differ_only_by(*pair, {("1", "2")}) for pair in [("1100.00", "2200.00"), ("$1", "$2"), ("a1", "a2")])
