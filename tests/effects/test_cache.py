import asyncio
import random
import threading
from importlib.metadata import version
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache, caches
from django.test import override_settings
from rest_framework.throttling import SimpleRateThrottle

from cowscore_django import context, open_session, operation
from cowscore_django.errors import Rejected, Unsupported
from cowscore_django.sessions import discard_session
from evalsite.tracker.models import Label

BACKENDS = {
    "locmem": "django.core.cache.backends.locmem.LocMemCache",
    "files": "django.core.cache.backends.filebased.FileBasedCache",
    "redis": "django.core.cache.backends.redis.RedisCache",
    "django-redis": "django_redis.cache.RedisCache",
}


@pytest.fixture
def twins(request, site, tmp_path):
    """Two empty caches of one kind: "default", and "twin" to do the same to for real."""
    kind = getattr(request, "param", "django-redis")

    def options(name):
        location = site.redis_url if "redis" in kind else str(tmp_path / name)
        return {"BACKEND": BACKENDS[kind], "LOCATION": location, "KEY_PREFIX": uuid4().hex}

    with override_settings(CACHES={name: options(name) for name in ("default", "twin")}):
        yield caches["default"], caches["twin"]


def outcome(target, name, *args, **kwargs):
    try:
        result = getattr(target, name)(*args, **kwargs)
    except ValueError:
        return ValueError
    return sorted(result) if name in ("keys", "hkeys") else result


def common_calls(rng):
    key, other, n = rng.choice("abcd"), rng.choice("abcd"), rng.randrange(9)
    return [
        *[(name, key) for name in ("get", "has_key", "delete", "incr", "decr", "touch", "incr_version")],
        *[(name, key, n) for name in ("set", "add", "get_or_set", "get")],
        ("get", key, None, 2),
        ("set_many", {key: n, other: n}),
        ("get_many", [key, other]),
        ("delete_many", [key]),
    ]


def redis_calls(rng):
    key, s, t, n, m = rng.choice("abcd"), rng.choice(["s1", "s2"]), rng.choice(["s1", "s2"]), *rng.sample(range(5), 2)
    calls = [
        *[("keys", "*"), ("keys", "[^a]"), ("delete_pattern", "[ab]"), ("set", key, n, None), ("persist", key)],
        *[("expire", key, 500), ("pexpire", key, 0), ("get", key), ("set", key, n)],
        *[("sadd", s, n, m), ("srem", s, n), ("smembers", s), ("scard", s), ("sismember", s, n), ("smove", s, t, n)],
        *[(name, s, t) for name in ("sdiff", "sinter", "sunion")],
        *[(name, s, s, t) for name in ("sdiffstore", "sinterstore", "sunionstore")],
        *[("hset", "h", key, n), ("hdel", "h", key), ("hlen", "h"), ("hkeys", "h"), ("hexists", "h", key)],
        *[("zadd", "z", {key: n, n: m}), ("zrem", "z", key), ("zincrby", "z", 2, key), ("zscore", "z", key)],
        *[("zrange", "z", 0, -2), ("zrevrange", "z", 0, 1, True), ("zrank", "z", key), ("zcard", "z")],
        *[("zcount", "z", f"({n}", "+inf"), ("zrangebyscore", "z", 1, 3), ("zrevrangebyscore", "z", 4, 0, 1, 2)],
        *[("zpopmin", "z"), ("zpopmax", "z", 2), ("zremrangebyscore", "z", n, n)],
    ]
    if int(version("django-redis").partition(".")[0]) < 7:  # a hash has no prefix there, so the twins would share it
        calls = [call for call in calls if not call[0].startswith("h")]
    return [call for call in calls if hasattr(caches["default"], call[0])]


@pytest.mark.parametrize(
    ("twins", "calls"),
    [*((kind, common_calls) for kind in BACKENDS), ("django-redis", redis_calls)],
    indirect=["twins"],
)
def test_the_overlay_answers_as_the_real_cache_would_and_leaves_it_alone(step, twins, calls):
    (real, twin), rng = twins, random.Random(1)
    for target in twins:
        target.set_many({"a": 1, "b": 2, "c": 3})
        if calls is redis_calls and hasattr(target, "zadd"):
            target.sadd("s1", 1, 2), target.zadd("z", {"a": 1, "b": 2}), target.hset("h", "a", 1)
    for _ in range(12):
        with step():
            for call in (rng.choice(calls(rng)) for _ in range(50)):
                with context.outside():
                    expected = outcome(twin, *call)
                assert outcome(real, *call) == expected, call
    assert real.get_many("abcd") == {"a": 1, "b": 2, "c": 3}


def test_each_session_has_its_own_overlay_on_live_data(step, twins):
    with step():
        cache.set("mine", None)
        asyncio.run(cache.aset("async", [1]))
    cache.set("theirs", 1)
    with operation(open_session()):
        assert cache.get_many(["mine", "theirs"]) == {"theirs": 1}

    async def view():
        return cache.get("async"), await cache.aget("async"), await cache.aget_many(["mine", "theirs"])

    with step():
        assert asyncio.run(view()) == ([1], [1], {"mine": None, "theirs": 1})
    assert cache.keys("*") == ["theirs"]


def test_a_large_value_and_its_expiry_survive_the_journal(step, twins):
    with step():
        cache.set("large", "x" * 100_000, 500)
        cache.set("none", 1, 0.001)
    with step():
        assert (len(cache.get("large")), round(cache.ttl("large"), -2), cache.ttl("none")) == (100_000, 500, 0)


@pytest.mark.parametrize("twins", ["locmem"], indirect=True)
def test_clear_hides_everything_before_it(step, twins):
    cache.set("real", 1)
    with step():
        cache.set("early", 1)
        cache.clear()
        cache.set("late", 1)
    with step():
        assert cache.get_many(["real", "early", "late"]) == {"late": 1}
    assert cache.get("real") == 1
    step.release("cache")
    assert cache.get("real") is None


def test_release_deletes_what_was_written_and_nothing_else(step, twins):
    cache.set_many({"written": 1, "deleted": 1, "page:1": 1, "read": 1})
    with step():
        cache.set("written", 2), cache.incr("written"), cache.delete("deleted"), cache.get("read")
        cache.delete_pattern("page:*")
    assert [e.summary for e in step.effects("cache")] == ["set written", "delete deleted", "delete keys like page:*"]
    step.release("cache")
    assert cache.keys("*") == ["read"]


def test_a_lock_keeps_nobody_outside_waiting(step, twins):
    with step(), cache.lock("job"):
        assert not cache.lock("job").acquire(blocking=False)
        with context.outside():
            assert not cache.lock("job").locked()


def test_throttles_and_logins_work_but_are_not_released_and_keep_no_credential(step, twins):
    class Throttle(SimpleRateThrottle):
        rate = "2/min"

        def get_cache_key(self, request, view):
            return "key:the-secret"

    def allowed():
        return Throttle().allow_request(SimpleNamespace(), None)

    login = SessionStore()
    login.create()
    assert allowed()
    with step():
        assert [allowed(), allowed()] == [True, False]
        login["cart"] = 3
        login.save()
    with step():
        assert SessionStore(login.session_key)["cart"] == 3
    stored = repr(list(step.session.effects.values_list()))
    assert "the-secret" not in stored
    assert login.session_key not in stored
    step.release("cache")
    assert login.exists(login.session_key)
    assert [allowed(), allowed()] == [True, False]


def test_a_rejected_operation_takes_its_writes_along(step, twins):
    with step():
        cache.set("key", "kept")
    rule = {"name": "no labels", "model": "tracker.Label", "then": "reject"}
    with override_settings(COWSCORE={"POLICIES": [rule]}), pytest.raises(Rejected), step():
        cache.set("key", Label.objects.create(name="new").name)
    with step():
        assert cache.get("key") == "kept"
    assert step.states("cache") == ["held", "undone"]


def test_discarding_leaves_only_the_record(step, twins):
    with step():
        cache.set("key", "value")
    discard_session(step.session)
    assert [(e.summary, e.key, e.payload) for e in step.effects("cache")] == [("set key", "", None)]


def test_a_thread_that_outlives_its_operation_is_refused(step, twins):
    with step():
        active = context.current()
    errors = []

    def late():
        with context.within(active), pytest.raises(Unsupported, match="outlived") as error:
            cache.set("late", 1)
        errors.append(error)

    thread = threading.Thread(target=late)
    thread.start(), thread.join()
    assert (len(errors), cache.get("late")) == (1, None)
