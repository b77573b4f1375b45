"""Have a finished session scored: by the host's Celery workers if it has any, otherwise at once."""

import logging
from typing import Any
from uuid import UUID

from cowscore_django.context import outside
from cowscore_django.scoring.storage.store import score_once

logger = logging.getLogger("cowscore")

_PATIENCE = 2  # seconds that finishing waits for a broker
_TIMEOUTS = dict.fromkeys(("socket_connect_timeout", "socket_timeout", "read_timeout", "write_timeout"), _PATIENCE)


def request_score(session_id: UUID) -> None:
    """Runs after the commit that finishes the session, and never raises."""
    try:
        with outside():
            if app := app_with_broker():
                _send(app, session_id)
            else:
                score_once(session_id)
    except Exception as error:
        # Only the type: a broker's error can quote its URL, password and all.
        problem = type(error).__name__
        logger.warning("Session %s is not scored yet (%s). `manage.py cowscore score` catches up.", session_id, problem)


def app_with_broker() -> Any:
    from celery import current_app

    conf = current_app.conf
    broker = conf.broker_write_url or conf.broker_url
    # Celery makes up an app called "default" for a host that has none.
    if not broker or current_app.main == "default" or conf.task_always_eager or str(broker).startswith("memory:"):
        return None
    return current_app


def _send(app: Any, session_id: UUID) -> None:
    from cowscore_django.scoring.storage.worker import score

    # A connection of our own, because the host's pooled ones may wait and retry for minutes.
    options = {**_TIMEOUTS, "max_retries": 0}
    with app.connection_for_write(connect_timeout=_PATIENCE, transport_options=options) as connection:
        connection.ensure_connection(max_retries=0)
        score.apply_async((str(session_id),), producer=app.amqp.Producer(connection, auto_declare=False), retry=False)
