"""A promotion's re-run, as a call from production to the session server."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from uuid import UUID

from cowscore_django.promotion.audit import Decider
from cowscore_django.promotion.results import Promotion, Refused
from cowscore_django.promotion.right_of_way import patience, patience_now
from cowscore_django.promotion.steps import Order
from cowscore_django.reruns.script import CannotRerun
from cowscore_django.transport import remote

CALL = "promote"


def call(session_id: UUID, order: Order) -> Promotion:
    """Production's side. It raises what the re-run raised there."""
    found = remote.call(CALL, session_id, {"patience": patience_now(), **asdict(order)})
    if "cannot" in found:
        raise CannotRerun(found["cannot"])
    promotion = Promotion.from_json(found["promotion"])
    if promotion.conflicts or promotion.missing:
        raise Refused(promotion)
    return promotion


def answer(rerun: Callable[[UUID, Order], Promotion], session_id: UUID, given: dict[str, Any]) -> dict[str, Any]:
    """The session server's side."""
    order = Order(given["numbers"], given["dry_run"], Decider(**given["decider"]), given["accept"])
    try:
        with patience(given["patience"]):
            return {"promotion": rerun(session_id, order).as_json()}
    except Refused as refusal:
        return {"promotion": refusal.promotion.as_json()}
    except CannotRerun as reason:
        return {"cannot": str(reason)}
