"""Follow a session's failed requests: which were made good later, and which writes were lost."""

from collections.abc import Collection, Hashable, Mapping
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
        status = self.exchange.response.status
        return f"{self.number} ({self.exchange}) answered {status}{' with errors' * (status < 400)}"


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
    failed_next_time: dict[Hashable, bool] = {}
    later_successes: set[tuple[bool, str]] = set()
    for number, exchange in reversed(list(exchanges.items())) if failed else ():
        fingerprint = exchange.fingerprint
        if number not in failed:
            places = (*exchange.targets, *exchange.endpoints, _ANYWHERE)
            later_successes.update((exchange.is_read, place) for place in places)
        elif failed_next_time.get(fingerprint):
            result[number] = "repeated"
        else:
            retried = [(exchange.is_read, place) in later_successes for place in _retried_at(exchange)]
            # Of a batch, only the calls that failed are sent again, and the answer does not always say which.
            result[number] = "recovered" if any(retried) else "gave_up"
        failed_next_time[fingerprint] = number in failed
    return result


def _retried_at(exchange: Exchange) -> list[str]:
    """After a wrong endpoint, a success anywhere makes up for it. After a wrong id, one at the same endpoint does."""
    if exchange.unknown_endpoint or exchange.unknown_call:
        return [_ANYWHERE]
    return exchange.endpoints if exchange.wrong_key else exchange.targets
