"""Work that would lose its context, and what a process keeps in memory."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

from django.apps import apps
from django.db import connection
from django.http import JsonResponse, StreamingHttpResponse

from tests.containment.host.areas.basics import mail, note


def configure(settings):
    settings["INSTALLED_APPS"] += ["django.contrib.sites"]
    settings["SITE_ID"] = 1


def _save(*args):
    time.sleep(0.05)  # so that the view has returned
    note("late")
    mail(None)
    connection.close()


_executor = ThreadPoolExecutor(1)


def future(request):
    _executor.submit(time.sleep, 0.05).add_done_callback(_save)


def pool(request):
    ThreadPool(1).apply_async(time.sleep, [0.05], callback=_save)


def greenlet(request):
    import gevent

    gevent.spawn(_save)


def link(request):
    import gevent

    gevent.spawn(time.sleep, 0.05).link(_save)


def thread(request):
    threading.Thread(target=_save).start()


def closer(request):
    response = JsonResponse({"result": None})
    response._resource_closers.append(_save)
    return response


def close_method(request):
    class AfterResponse(JsonResponse):
        def close(self):
            super().close()
            _save()

    return AfterResponse({"result": None})


_buffer, _flusher = [], []


def _flush_for_ever():
    while True:
        time.sleep(0.05)
        while _buffer:
            note(_buffer.pop())


def buffered(request):
    if not _flusher:
        _flusher.append(threading.Thread(target=_flush_for_ever, daemon=True))
        _flusher[0].start()
    _buffer.append(request.GET["text"])


def _poll(text, until):
    while time.monotonic() < until:
        time.sleep(0.05)
    try:
        note(text)
    except Exception as error:
        _buffer.append(type(error).__name__)


def slow_job(request):
    threading.Thread(target=_poll, args=["a slow job", time.monotonic() + 2.5], daemon=True).start()


def site(request):
    sites = apps.get_model("sites", "Site").objects
    if "domain" in request.GET:
        current = sites.get_current()
        current.domain = request.GET["domain"]
        current.save()
    return sites.get_current().domain


def content_type(request):
    types = apps.get_model("contenttypes", "ContentType").objects
    if "create" in request.GET:
        types.create(app_label="host", model="ghost")
    try:
        return bool(types.get_by_natural_key("host", "ghost"))
    except types.model.DoesNotExist:
        return False


def events(request):
    def stream():
        note("before the silence")
        yield "data: hello\n\n"
        time.sleep(float(request.GET["silence"]))
        yield "data: goodbye\n\n"

    return StreamingHttpResponse(stream(), content_type="text/event-stream")
