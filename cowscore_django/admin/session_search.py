"""The search box of the list of sessions."""

import re
from uuid import UUID

from django.db.models import Q, QuerySet

from cowscore_django.models import Operation, Session, Task

_ID_START = re.compile(r"[0-9a-f]{4,32}")
# As the timeline prints them: "PATCH /api/issues/13/", "GET /api/issues/?state=2", "mutation productCreate".
_TERM = re.compile(
    r"(?:(?P<method>get|head|options|post|put|patch|delete)\s+)?(?P<path>/[^\s?]*)(?:\?(?P<query>\S*))?"
    r"|(?:query|mutation)\s+(?P<field>\w+)|\S+",
    re.IGNORECASE,
)


def matching(sessions: QuerySet[Session], text: str) -> QuerySet[Session]:
    for term in list(_TERM.finditer(text.replace("…", "")))[:10]:
        word = term[0]
        found = Q(agent__icontains=word) | Q(task__in=Task.objects.filter(slug__icontains=word))
        if _ID_START.fullmatch(start := word.lower().replace("-", "")):
            found |= Q(pk__range=(UUID(start.ljust(32, "0")), UUID(start.ljust(32, "f"))))
        lookups = {
            "method": (term["method"] or "").upper(),
            "path__startswith": term["path"],
            "query__startswith": term["query"],
            "request_body__icontains": term["field"],
        }
        if given := {name: value for name, value in lookups.items() if value}:  # only then, since it reads the journal
            found |= Q(pk__in=Operation.objects.filter(**given).values("session"))
        sessions = sessions.filter(found)
    return sessions
