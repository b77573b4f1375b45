"""
Mail and stubbed calls, against a reference's.

What an operation sends along with its rows need only reach the same people or addresses: another route may well notify
twice. Where sending is all that an operation does, what it says and how often count too.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from cowscore_django.equality.clocks import Clocks, RunClock, Span
from cowscore_django.equality.noise import Noise
from cowscore_django.equality.variations import differ_only_by
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Outgoing, Step
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.values.key_pairs import KeyPairs

_NOUNS = {"email": "an e-mail to", "http": "a call to"}


@dataclass(frozen=True)
class EffectFault:
    operation: int | None  # None for one that is missing
    text: str  # "an e-mail to bob@example.com"
    kind: str


@dataclass(frozen=True)
class _Delivery:
    """One effect, for one of its recipients."""

    step: Step
    effect: Outgoing
    target: str
    alone: bool  # its operation changed no row

    def __str__(self) -> str:
        about = f" (“{self.effect.what}”)" if self.effect.kind == "email" else ""
        return f"{_NOUNS[self.effect.kind]} {self.target}{about}"


def effect_faults(
    reference: Outcome, agent: Outcome, key_pairs: Callable[[], KeyPairs], excused_steps: Collection[int]
) -> list[EffectFault]:
    """`excused_steps` are the reference's operations that production has made needless."""
    wanted, found = _deliveries(reference), _deliveries(agent)
    if not (wanted or found):
        return []
    pairs, rules = key_pairs().shared, agent.layouts.rules
    own = [] if excuses.ACTING_USER in rules.off else [_own_addresses(side) for side in (reference, agent)]

    def same_target(one: _Delivery, other: _Delivery) -> bool:
        if one.effect.kind != other.effect.kind:
            return False
        if one.effect.kind == "email":
            return one.target == other.target or bool(own and one.target in own[0] and other.target in own[1])
        return one.target == other.target or differ_only_by(one.target, other.target, pairs)

    def same_message(one: _Delivery, other: _Delivery) -> bool:
        clocks = Clocks(*(RunClock([_span(each.step)], rules.zone) for each in (one, other)))
        noise = Noise.from_json(one.effect.noise if excuses.NOISE not in rules.off else [])
        return all(
            differ_only_by(a, b, pairs) for _, a, b in noise.unexplained(one.effect.what, other.effect.what, clocks)
        )

    def is_notice_of_own_work(each: _Delivery) -> bool:
        """Hosts often do not notify the user who acted, and that user differs between the two sides."""
        return not each.alone and any(each.target in side for side in own) and own[0] != own[1]

    faults, spare = [], list(found)
    for one in wanted:
        fits = (each for each in (spare if one.alone else found) if same_target(one, each))
        if match := next((each for each in fits if not one.alone or same_message(one, each)), None):
            spare = [each for each in spare if each is not match] if one.alone else spare
        elif one.step.number not in excused_steps and not is_notice_of_own_work(one):
            faults.append(EffectFault(None, str(one), one.effect.kind))
    notices = [one for one in wanted if not one.alone]
    for other in spare:
        if not any(same_target(one, other) for one in notices) and not is_notice_of_own_work(other):
            faults.append(EffectFault(other.step.number, str(other), other.effect.kind))
    return list(dict.fromkeys(faults))


def _deliveries(outcome: Outcome) -> list[_Delivery]:
    return [
        _Delivery(step, effect, target, step.number not in outcome.wrote)
        for step in outcome.steps
        for effect in step.sent
        for target in effect.targets
    ]


def _own_addresses(outcome: Outcome) -> set[str]:
    return set(outcome.attempt.names.known.get("@", {}).values())


def _span(step: Step) -> Span:
    return Span(step.started_at, step.started_at, step.finished_at)


def outgoing(kind: str, detail: dict[str, Any]) -> Outgoing | None:
    """From an effect's masked detail. None for a kind that is not compared."""
    if kind == "email":
        listed = (str(each) for name in ("to", "cc", "bcc") for each in detail.get(name) or ())
        addresses = {re.sub(r".*<(.*)>\s*$", r"\1", each).strip().lower() for each in listed}
        return Outgoing(kind, tuple(sorted(addresses)), detail.get("subject", ""))
    if kind == "http":
        address, _, query = str(detail.get("url", "")).partition("?")
        return Outgoing(kind, (f"{detail.get('method')} {address}",), [query, detail.get("body")])
    return None
