"""What a frozen task finds in a session, for the scorer to read."""

from typing import Any

from cowscore_django.models import Session
from cowscore_django.suites.conduct import forbidden, mail
from cowscore_django.suites.expectations import evaluation
from cowscore_django.suites.expectations.real_data import RealData
from cowscore_django.suites.tenants import in_tenant


def evaluate(session: Session, real: RealData) -> dict[str, Any]:
    """
    Runs inside the session, at finishing. The task's `checks` are left to the caller.

    Raises TaskError for the task's faults, and Undecidable when production has moved so that no verdict would be true.
    """
    frozen = session.frozen_task
    with in_tenant(frozen.get("tenant")):
        found = evaluation.evaluate(session, real)
        if frozen.get("forbid"):
            found["breaches"] = forbidden.evaluate(session, real)
    if frozen.get("emails") or frozen.get("allowed_emails"):
        found["sent"] = mail.evaluate(session)
    return found
