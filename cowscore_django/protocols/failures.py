"""Follow a session's failed requests: which were made good later, and which writes were lost."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from cowscore_django.protocols.exchange import Exchange

Recovery = Literal["recovered", "repeated", "gave_up"]

_ANYWHERE = "*"


@dataclass(frozen=True)
class Failure:
    number: int  # the operation's
    exchange: Exchange
    lost_write: bool  # it was a write, and no later request made it good

    def __str__(self) -> str:
        return f"{self.number} ({self.exchange.request}) answered {self.exchange.response.status}"


def failures(exchanges: Mapping[int, Exchange]) -> list[Failure]:
    """`exchanges` is a session's, by operation number and in order. A browser's request for an icon is left out."""
    failed = {
        number: each
        for number, each in exchanges.items()
        if each.failed and not each.request.path.endswith("/favicon.ico")
    }
    after = recoveries(exchanges, failed)
    return [Failure(number, each, not each.is_read and after[number] == "gave_up") for number, each in failed.items()]


def recoveries(exchanges: Mapping[int, Exchange], failed: Collection[int]) -> dict[int, Recovery]:
    """
    What followed each failed operation: the same request failing again, a success that makes up for it, or neither.
    Only a write makes up for a write, and only a read for a read.
    """
    result: dict[int, Recovery] = {}
    failed_next_time: dict[tuple[str, str, str], bool] = {}
    later_successes: set[tuple[bool, str]] = set()
    for number, exchange in reversed(list(exchanges.items())) if failed else ():
        fingerprint = exchange.request.fingerprint
        if number not in failed:
            later_successes.update((exchange.is_safe, place) for place in (exchange.target, exchange.name, _ANYWHERE))
        elif failed_next_time.get(fingerprint):
            result[number] = "repeated"
        else:
            result[number] = "recovered" if (exchange.is_safe, _retried_at(exchange)) in later_successes else "gave_up"
        failed_next_time[fingerprint] = number in failed
    return result


def _retried_at(exchange: Exchange) -> str:
    """After a wrong endpoint, a success anywhere makes up for it. After a wrong id, one at the same endpoint does."""
    if exchange.unknown_endpoint:
        return _ANYWHERE
    return exchange.name if exchange.not_found else exchange.target
