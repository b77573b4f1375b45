"""RQ, Dramatiq, Huey, and Celery with django-celery-results. Each queue has the same jobs."""

from importlib import import_module

from tests.containment.host.areas.basics import note


def configure(settings):
    url = settings["REDIS_URL"]
    settings["INSTALLED_APPS"] += ["django_rq", "django_dramatiq", "huey.contrib.djhuey", "django_celery_results"]
    settings["RQ_QUEUES"] = {"default": {"URL": url}}
    settings["HUEY"] = {"name": "host", "url": url, "immediate": False, "consumer": {"max_delay": 0.2}}
    middleware = ["AgeLimit", "TimeLimit", "Callbacks", "Pipelines", "Retries"]
    settings["DRAMATIQ_BROKER"] = {
        "BROKER": "dramatiq.brokers.redis.RedisBroker",
        "OPTIONS": {"url": url},
        "MIDDLEWARE": [
            *(f"dramatiq.middleware.{name}" for name in middleware),
            "django_dramatiq.middleware.DbConnectionsMiddleware",
        ],
    }
    settings["DRAMATIQ_RESULT_BACKEND"] = {
        "BACKEND": "dramatiq.results.backends.redis.RedisBackend",
        "BACKEND_OPTIONS": {"url": url},
    }


def _queue(request):
    return import_module("tests.containment.host.tasks").QUEUES[request.GET["queue"]]


def now(request):
    return _queue(request).now(request.GET["text"])


def later(request):
    return _queue(request).later(request.GET["text"])


def flaky(request):
    return _queue(request).flaky(request.GET["text"])


def chain(request):
    return _queue(request).chain(request.GET["text"])


def result(request):
    return _queue(request).result(request.GET["id"])


def wait(request):
    return _queue(request).wait(request.GET["text"])


def celery(request):
    task = import_module("tests.containment.host.tasks").whoami
    note("before the task")
    return task.apply_async(on_behalf_of="ada").get(timeout=20)


def chatter(request):
    task = import_module("tests.containment.host.tasks").chatter
    task() if "direct" in request.GET else task.delay()


def workers(request):
    return len(import_module("tests.containment.host.tasks").app.control.ping(timeout=20, limit=1))
