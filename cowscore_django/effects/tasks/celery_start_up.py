"""What a Celery worker does as it starts, and a web process that runs a session's tasks has not done."""

import logging
import weakref
from functools import cache
from types import SimpleNamespace
from typing import Any

from cowscore_django import context
from cowscore_django.conf import config, is_session_server

logger = logging.getLogger("cowscore")


def find_task(app: Any, name: str) -> Any:
    if name not in app.tasks:
        _import_tasks(app)
    return app.tasks.get(name)


@cache
def _import_tasks(app: Any) -> None:
    """A web process knows only the tasks that it happened to import; a worker finds the rest like this."""
    try:
        with context.outside():
            app.loader.import_default_modules()
    except Exception:
        logger.exception("Celery could not import its task modules, so their tasks are held, not run.")


@cache
def set_up_logging(app: Any) -> None:
    """
    Send the two signals on which hosts attach a log to their tasks, such as Nautobot's job log.

    A receiver may do anything, so only a session server sends them. There it cannot change production's process, and it
    meets read-only connections and the gate.
    """
    from celery import signals
    from celery.utils.log import task_logger

    if is_session_server():
        with context.within(None):
            how = {"loglevel": task_logger.getEffectiveLevel(), "format": app.conf.worker_task_log_format}
            signals.after_setup_task_logger.send(sender=None, logger=task_logger, logfile=None, colorize=False, **how)
            worker = SimpleNamespace(app=app, hostname="cowscore")
            signals.celeryd_after_setup.send(sender=worker.hostname, instance=worker, conf=app.conf)


def missed_receivers() -> list[str]:
    from celery import signals

    if config().session_servers or is_session_server():
        return []
    connected = [*signals.after_setup_task_logger.receivers, *signals.celeryd_after_setup.receivers]
    receivers = [each() if isinstance(each, weakref.ref) else each for _, each in connected]
    return [getattr(each, "__name__", type(each).__name__) for each in receivers if each]
