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
    Call the receivers with which hosts attach a log to their tasks, such as Nautobot's job log.

    Production may share this process, so the handlers that they add hear only of sessions and of eager tasks. For an
    eager task the host may rely on the same handler, and add no second one.
    """
    from celery import signals
    from celery._state import get_current_worker_task
    from celery.utils.log import task_logger

    earlier = _handlers()
    how = {"loglevel": task_logger.getEffectiveLevel(), "format": app.conf.worker_task_log_format}
    worker = SimpleNamespace(app=app, hostname="cowscore")
    with context.within(None):
        signals.after_setup_task_logger.send(sender=None, logger=task_logger, logfile=None, colorize=False, **how)
        for receiver in _worker_receivers():
            try:
                if is_session_server() or _is_about_logging(receiver):
                    receiver(signal=signals.celeryd_after_setup, sender=worker.hostname, instance=worker, conf=app.conf)
            except Exception:  # a worker, too, logs it and starts
                logger.exception("%s failed as it set up a session's tasks.", _name(receiver))
    for handler in _handlers() - earlier:
        handler.addFilter(lambda record: bool(context.current() or get_current_worker_task()))


def missed_receivers() -> list[str]:
    """These may do anything, so only a session server calls them: it has read-only connections and its own memory."""
    if config().session_servers or is_session_server():
        return []
    return [_name(receiver) for receiver in _worker_receivers() if not _is_about_logging(receiver)]


def _worker_receivers() -> list[Any]:
    from celery.signals import celeryd_after_setup

    found = [each() if isinstance(each, weakref.ref) else each for _, each in celeryd_after_setup.receivers]
    return [receiver for receiver in found if receiver]


def _name(receiver: object) -> str:
    return getattr(receiver, "__name__", type(receiver).__name__)


def _is_about_logging(receiver: object) -> bool:
    return not {"logging", "logger", "loggers"}.isdisjoint(_name(receiver).split("_"))


def _handlers() -> set[logging.Handler]:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {handler for each in loggers for handler in getattr(each, "handlers", ())}
