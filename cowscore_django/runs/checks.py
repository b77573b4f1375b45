"""
The system check of COWSCORE['AGENTS']. It expands no $VARIABLE and imports no agent, because a web server may have
neither.
"""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core import checks

from cowscore_django.errors import BadRequest
from cowscore_django.runs.agents.definitions import parse_agent

_HINT = 'An agent looks like "careful": {"command": "python agent.py", "headers": ["Authorization: Token $TOKEN"]}.'


@checks.register("cowscore")
def check_agents(**kwargs: Any) -> list[checks.CheckMessage]:
    given = getattr(settings, "COWSCORE", {})
    agents = given.get("AGENTS", {}) if isinstance(given, Mapping) else {}
    if not isinstance(agents, Mapping):
        return []  # the check of COWSCORE itself reports this
    found: list[checks.CheckMessage] = []
    for name, entry in agents.items():
        try:
            parse_agent(name, entry)
        except BadRequest as error:
            found.append(checks.Error(str(error), hint=_HINT, id="cowscore.E301"))
    return found
