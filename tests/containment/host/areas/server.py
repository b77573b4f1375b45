"""What a request looks like to its view, and what only a second process can keep from production."""

import hashlib
import os
import queue
import threading
from functools import lru_cache, partial

from django.apps import apps
from django.http import HttpResponse, StreamingHttpResponse

from tests.containment.host.areas import bare
from tests.containment.host.areas.basics import note


def echo(request):
    meta = {name: request.META.get(name) for name in ("REMOTE_ADDR", "SERVER_PORT", "QUERY_STRING", "PATH_INFO")}
    headers = {
        name: value for name, value in request.headers.items() if name not in ("Connection", "X-Agent-Session-Id")
    }
    body = hashlib.sha256(request.FILES["file"].read() if request.FILES else request.body).hexdigest()
    return [
        request.method,
        request.build_absolute_uri(),
        dict(request.GET.lists()),
        meta,
        sorted(headers.items()),
        body,
    ]


def pid(request):
    note("so that the transaction is held")
    return os.getpid()


def cookies(request):
    response = HttpResponse(b"\xff\x00", content_type="image/x-odd", status=299, reason="Odd", headers={"X-Odd": "é"})
    response.set_cookie("a", "1, 2; 3", max_age=None, httponly=True)
    response.set_cookie("__Host-b", "2", secure=True, samesite="None")
    return response


def stream(request):
    def parts():
        note("while streaming")
        yield from (bytes([number]) * 100_000 for number in range(30))
        if "break" in request.GET:
            raise ValueError("broken")

    return StreamingHttpResponse(parts())


@lru_cache
def _price(name):
    return apps.get_model("host", "Product").objects.get(name=name).price


def reprice(request):
    apps.get_model("host", "Product").objects.filter(name=request.GET["name"]).update(price=1)
    return _price(request.GET["name"])


def price(request):
    return _price(request.GET["name"])


def looked_at(session):
    """A task's check, which leaves the session's data in the memory of whichever process runs it."""
    return f"Process {os.getpid()} saw {_price(session.answer)}."


def has_gate(request):
    from cowscore_django.effects import gate

    return bool(gate.arm.cache_info().currsize)


def _serve_jobs():
    from django.db import connection

    while job := _jobs.get():
        work, answers = job
        try:
            answers.put(work())
        except Exception as error:
            answers.put(str(error))
        connection.close()


_jobs = queue.SimpleQueue()
threading.Thread(target=_serve_jobs, daemon=True).start()  # as the settings load, so before any session


def standing_thread(request):
    stunt = request.GET.get("bare")
    work = partial(getattr(bare, stunt), request) if stunt else lambda: note("from a thread that knows no session").text
    _jobs.put((work, answers := queue.SimpleQueue()))
    return answers.get(timeout=20)


def whose(request):
    from cowscore_django import current_session

    return str(current_session().pk)
