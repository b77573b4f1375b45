"""The ways in which a caller names a session."""

import re
from uuid import UUID

from cowscore_django.errors import BadRequest
from cowscore_django.models.sessions import Session

SessionRef = Session | UUID | str
_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


def session_id_of(session: SessionRef) -> UUID:
    if isinstance(session, Session):
        return session.pk
    if not _ID.fullmatch(str(session).strip()):
        raise BadRequest("That is not a session's id, which is a UUID such as `cowscore open` prints.")
    return UUID(str(session).strip())
