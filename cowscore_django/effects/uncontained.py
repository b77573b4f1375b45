"""What sessions let out or had blocked, in words, for scores, reports, promotions and `doctor`."""

from dataclasses import dataclass

from django.db.models import Count, Min, QuerySet
from django.db.models.fields.json import KT

from cowscore_django.effects.record import SENT
from cowscore_django.models import Effect

_MOST = 10


@dataclass(frozen=True)
class Uncontained:
    """One line of the host's that did one kind of thing."""

    kind: str
    state: str  # sent or blocked
    summary: str  # of one such effect
    caller: str
    remedy: str
    sessions: int

    def __str__(self) -> str:
        what = "This left the session" if self.state == SENT else "This was blocked"
        return f"{what}: {self.summary}{self.caller and ', at '}{self.caller}. {self.remedy}"


def among(effects: QuerySet[Effect]) -> list[Uncontained]:
    """The commonest first, and those that got out before those that were blocked."""
    unsettled = effects.filter(state__in=[SENT, "blocked"], detail__has_key="remedy")
    grouped = unsettled.values("kind", "state", "detail__caller").annotate(
        example=Min("summary"), remedy=Min(KT("detail__remedy")), sessions=Count("session", distinct=True)
    )
    return [
        Uncontained(
            row["kind"], row["state"], row["example"], row["detail__caller"] or "", row["remedy"], row["sessions"]
        )
        for row in grouped.order_by("-state", "-sessions", "example")[:_MOST]
    ]
