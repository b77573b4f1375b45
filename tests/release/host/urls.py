"""evalsite's addresses, and views for the effects that evalsite itself does not have."""

import contextlib

import requests
from django.core.cache import caches
from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from evalsite import urls
from evalsite.tracker.tasks import record_activity
from tests.release.host.jobs import add_label


@csrf_exempt
def cached(request):
    """POST writes the same keys each time, with no timeout. Either method answers with what the caches hold."""
    redis, plain = caches["default"], caches["plain"]
    if value := request.POST.get("value"):
        plain.set("note", value, timeout=None)
        redis.set("note", value, timeout=None)
        redis.sadd("members", value)
        redis.delete_pattern("report:*")
    if value := request.POST.get("report"):
        redis.set("report:1", value, timeout=None)
    found = {"plain": plain.get("note"), "redis": redis.get("note"), "report": redis.get("report:1")}
    return JsonResponse(found | {"members": sorted(redis.smembers("members"))})


@csrf_exempt
def later(request):
    """A Celery task with a countdown, a `django.tasks` task, and an HTTP write to this same server."""
    record_activity.apply_async(([20], 7, "updated", ["later"]), countdown=1)
    add_label.enqueue("from a held task")
    with contextlib.suppress(requests.ConnectionError):
        requests.post(request.build_absolute_uri("/extras/cached/"), data={"value": "from a webhook"}, timeout=5)
    return JsonResponse({})


def file(request, name):
    if not default_storage.exists(name):
        raise Http404
    with default_storage.open(name) as content:
        return HttpResponse(content.read())


urlpatterns = [
    path("extras/cached/", cached),
    path("extras/later/", later),
    path("extras/file/<path:name>", file),
    *urls.urlpatterns,
]
