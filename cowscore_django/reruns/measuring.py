"""Measure the noise of an outcome, from two runs on the same data."""

from collections.abc import Collection, Hashable

from cowscore_django.equality.clocks import Clocks
from cowscore_django.equality.noise import Noise
from cowscore_django.reruns.outcome import Outcome
from cowscore_django.reruns.pairing import comparable, effect_slots, is_bookkeeping, row_slots
from cowscore_django.rows.net import Identity

NoiseMap = dict[Hashable, Noise]  # by a row's slot and a column, or by an effect's slot


def measure(noise: NoiseMap, first: Outcome, second: Outcome, kept_keys: Collection[Identity]) -> None:
    """Add to `noise` what differs between the two."""
    clocks, others = Clocks(first.clock, second.clock), row_slots(second, kept_keys)
    for slot, row in row_slots(first, kept_keys).items():
        table, other = first.tables[row.table], others.get(slot)
        if other is None or is_bookkeeping(table):
            continue
        for name in (name for name in row.after if other.after.get(name, row.after[name]) != row.after[name]):
            one, two = (comparable(table, name, each.after[name]) for each in (row, other))
            noise.setdefault((slot, name), Noise()).learn(one, two, clocks)
    other_effects = effect_slots(second)
    for place, effect in effect_slots(first).items():
        noise.setdefault(place, Noise()).learn(effect.content, other_effects.get(place, effect).content, clocks)
