"""Release promoted effects. They are listed in the promotion's own transaction, so a crash loses none."""

import logging
from dataclasses import dataclass, field

from django.db import transaction

from cowscore_django import effects
from cowscore_django.models import Effect, Release, Session
from cowscore_django.redaction import Masker

logger = logging.getLogger("cowscore")


@dataclass
class ReleaseReport:
    released: int = 0
    errors: list[str] = field(default_factory=list)


def release_pending(session: Session | None = None) -> ReleaseReport:
    """
    Release what is in the outbox, for one session or for all, in order. What fails stays, for the next call.

    A crash between sending an effect and removing it from the outbox sends that one effect twice.
    """
    report = ReleaseReport()
    pending = Release.objects.filter(session=session) if session else Release.objects.all()
    others_busy, failed = set(), set()
    for pk, session_id, kind, key in pending.values_list("pk", "session", "effect__kind", "effect__key"):
        if session_id in others_busy or (key and (session_id, kind, key) in failed):
            continue
        with transaction.atomic():
            entry = Release.objects.select_for_update(skip_locked=True).filter(pk=pk).first()
            if entry is None:
                others_busy.add(session_id)  # another process is going through this session's effects
            elif error := _release(entry):
                Release.objects.filter(pk=pk).update(error=error)
                report.errors.append(error)
                failed.add((session_id, kind, key))
            else:
                Effect.objects.filter(pk=entry.effect_id).update(state=effects.RELEASED, payload=None)
                Release.objects.filter(pk=pk).delete()
                report.released += 1
    return report


def _release(entry: Release) -> str:
    try:
        with transaction.atomic():
            effects.release(entry.effect)
    except Exception as error:
        # Only the type: a broker's or mail server's own words can hold its address, password and all.
        logger.warning("Could not release effect %s of %s: %s", entry.effect_id, entry.session_id, type(error).__name__)
        return Masker().text(f"{entry.effect} was not released: {type(error).__name__}.")
    return ""
