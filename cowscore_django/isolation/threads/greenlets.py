"""gevent starts each greenlet with an empty context. Its classes are compiled, so they cannot be patched."""

from functools import partial
from importlib import import_module
from typing import Any

from cowscore_django.context import Active, current, outside
from cowscore_django.hooks import Function, divert
from cowscore_django.isolation.threads.waiting import Started, joined, joined_once


def install(gevent: Any) -> None:
    gevent.Greenlet.add_spawn_callback(_on_spawn)
    divert(gevent, "spawn_raw", _spawn_raw)
    import_module("gevent.threadpool")
    divert(gevent.threadpool.ThreadPool, "spawn", _spawn_on_thread)


def _on_spawn(greenlet: Any) -> None:
    """gevent calls this in the greenlet that starts another."""
    if active := current():
        greenlet.run = joined(active, greenlet.run)
        active.state(Started).add_greenlet(greenlet)
        for name in ("link", "link_value", "link_exception"):
            setattr(greenlet, name, partial(_link, active, greenlet, name, getattr(greenlet, name)))


def _link(active: Active, greenlet: Any, name: str, link: Function, /, callback: Function, *args: Any) -> None:
    def due() -> bool:
        return bool(greenlet.ready()) and (name == "link" or greenlet.successful() == (name == "link_value"))

    link(joined_once(active, callback, due), *args)


def _spawn_raw(active: Active, spawn: Function, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    return spawn(joined_once(active, function), *args, **kwargs)


def _spawn_on_thread(active: Active, spawn: Function, pool: Any, func: Function, /, *args: Any, **kwargs: Any) -> Any:
    with outside():  # its manager is a greenlet that serves production too
        return spawn(pool, joined_once(active, func), *args, **kwargs)
