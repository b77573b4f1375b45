"""Which of a task's `email` entries each of a session's e-mails fits, in the shape of `scoring.inputs.goal.Mail`."""

from collections.abc import Iterator, Mapping
from email.utils import parseaddr
from typing import Any

from cowscore_django.context import outside
from cowscore_django.equality import text_lookups
from cowscore_django.models import Effect, Session
from cowscore_django.redaction import Masker
from cowscore_django.spelling import nearest
from cowscore_django.suites import entries
from cowscore_django.suites.problems import Mistake, brief

Json = dict[str, Any]

_RECIPIENTS = ("to", "cc", "bcc")
_ADDRESSES = (*_RECIPIENTS, "recipients", "from", "reply_to")
_FIELDS = (*_ADDRESSES, "subject", "body", "attachments")


def split(text: str) -> tuple[str, str]:
    """A field and a lookup, from "subject__icontains"."""
    field, _, lookup = text.partition("__")
    if field not in _FIELDS:
        raise Mistake(f"an e-mail has no field {brief(field)}. {nearest(field, _FIELDS)}")
    if lookup and lookup not in text_lookups.NAMES:
        raise Mistake(f"{field} has no lookup {brief(lookup)}. {nearest(lookup, text_lookups.NAMES)}")
    return field, lookup or "exact"


def sent(session: Session) -> list[tuple[int, str, Json]]:
    """Each e-mail's operation, state and detail. Those that were blocked or undone are included."""
    effects = Effect.objects.filter(session=session, kind="email").order_by("operation__number", "position")
    with outside():
        return list(effects.values_list("operation__number", "state", "detail"))


def evaluate(session: Session) -> list[Json]:
    frozen = session.frozen_task
    found = []
    for number, _, detail in (each for each in sent(session) if each[1] not in ("blocked", "undone")):
        failures = {entry["name"]: list(unmet(entry["email"], detail)) for entry in frozen["emails"]}
        sizes = {entry["name"]: len(entry["email"]) for entry in frozen["emails"]}
        found.append(
            {
                "operation": number,
                "text": describe(detail),
                "fits": [name for name, failed in failures.items() if not failed],
                "nearly": {name: "; ".join(why) for name, why in failures.items() if 0 < len(why) < sizes[name]},
                "allowed": any(not any(unmet(lookups, detail)) for lookups in frozen["allowed_emails"]),
            }
        )
    return found


def describe(detail: Json) -> str:
    return f"an e-mail to {', '.join(_parts(detail, 'recipients')[:5])} (“{str(detail.get('subject', ''))[:120]}”)"


def unmet(lookups: Mapping[str, Any], detail: Json) -> Iterator[str]:
    """A phrase for each lookup that the e-mail fails: 'subject should contain "closed"'."""
    for text, value in sorted(lookups.items()):
        field, lookup = split(text)
        parts = _parts(detail, field)
        if field in _ADDRESSES and "regex" not in lookup:
            value = [item.lower() for item in value] if isinstance(value, list) else value.lower()
        if lookup == "exact" and isinstance(value, list):
            failed = [] if set(value) == set(parts) else [f"be exactly {', '.join(value) or 'empty'}"]
        else:  # one address, or one version of the body, is enough. For `not_mentions`, it takes all
            enough = all if lookup == "not_mentions" else any
            results = zip(*(text_lookups.apply(lookup, value, part) for part in parts or [""]), strict=True)
            failed = [each[0][1] for each in results if not enough(ok for ok, _ in each)]
        if failed:
            yield Masker().prose(f"{field} should {' and '.join(failed)}")


def _parts(detail: Json, field: str) -> list[str]:
    if field == "recipients":
        return [address for name in _RECIPIENTS for address in _parts(detail, name)]
    parts = [str(part or "").strip() for part in entries.listed(detail.get(field))]
    if field == "body":
        parts += [each["content"] for each in detail.get("alternatives", ()) if isinstance(each, dict)]
    return [parseaddr(part)[1].lower() for part in parts] if field in _ADDRESSES else parts
