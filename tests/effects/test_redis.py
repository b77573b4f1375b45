"""The same commands go to a real Redis database, and to a session on another. The replies and the result must agree."""

import random
import threading

import pytest
import redis

from cowscore_django import finish_session, open_session, operation, promote_session
from cowscore_django.errors import Unsupported
from cowscore_django.models import Effect
from devtools.services.redis import PrivateRedis

PASSWORD = "the-password-of-redis"
UNDECLARED = "return redis.call('INCRBY', 'number', tonumber(redis.call('LLEN', ARGV[1])))"


@pytest.fixture(scope="module")
def url(services):
    private = PrivateRedis()
    private.start(services.workspace)
    with private.connect() as client:
        client.config_set("requirepass", PASSWORD)
        address = client.connection_pool.connection_kwargs
    yield f"redis://:{PASSWORD}@{address['host']}:{address['port']}"
    private.stop()


@pytest.fixture
def client(db, url):
    with redis.Redis.from_url(url) as made:
        made.flushall()
        yield made


def seed(client):
    client.mset({"text": "abc", "number": 5})
    client.set("brief", "x", ex=1000)
    client.rpush("list", *range(2500))
    client.sadd("set", *range(2500))
    client.hset("hash", mapping={"a": 1, "b": b"\x01"})
    client.zadd("zset", {"a": 1.5, "b": 2, "c": float("inf")})
    client.xadd("stream", {"a": 1}, id="1-1")


def watched(client):
    def double(pipeline):
        value = int(pipeline.get("number") or 0)
        pipeline.multi()
        pipeline.set("number", value * 2 % 1000)

    return client.transaction(double, "number")


def locked(client):
    with client.lock("lock", timeout=60) as lock:
        return [lock.owned(), client.lock("lock").acquire(blocking=False), lock.extend(5)]


CALLS = [
    lambda c, n: c.incrby("number", n),
    lambda c, n: c.incr("text"),
    lambda c, n: c.append("text", str(n)),
    lambda c, n: c.set(f"new{n}", n, nx=True),
    lambda c, n: c.mget("text", "number", f"new{n}"),
    lambda c, n: c.delete(f"new{n}", ["text", "hash", "absent"][n % 3]),
    lambda c, n: c.rename(f"new{n}", "text"),
    lambda c, n: [c.ttl("brief") > 900, c.append("brief", "y"), c.ttl("brief") > 900, c.ttl("number")],
    lambda c, n: [c.lpush("list", n), c.rpop("list"), c.lrange("list", 998, 1002)],
    lambda c, n: [c.lmove("list", "other"), c.blpop(["absent", "other"], 1)],
    lambda c, n: [c.srem("set", n), c.sadd("few", n, n + 1), c.sinter("set", "few"), c.scard("set")],
    lambda c, n: [c.hincrby("hash", "a", n), c.hgetall("hash")],
    lambda c, n: [c.zincrby("zset", n / 4, "a"), c.zrange("zset", 0, -1, withscores=True)],
    lambda c, n: [c.xadd("stream", {"n": n}, id=f"{c.xlen('stream') + 1}-1"), c.xrange("stream")],
    lambda c, n: [sorted(c.keys("*e*")), sorted(c.scan_iter("n*", count=2)), c.dbsize()],
    lambda c, n: c.pipeline().incr("number").llen("list").incr("list").hlen("hash").execute(raise_on_error=False),
    lambda c, n: c.register_script(UNDECLARED)(args=["list"]),
    lambda c, n: c.publish("news", n),
    lambda c, n: watched(c),
    lambda c, n: locked(c),
]


def outcome(call, client, number):
    try:
        reply = call(client, number)
    except redis.ResponseError:
        return "error"
    return ["error" if isinstance(each, Exception) else each for each in reply] if isinstance(reply, list) else reply


def contents(client):
    readers = {
        "string": client.get,
        "list": lambda key: client.lrange(key, 0, -1),
        "set": client.smembers,
        "hash": client.hgetall,
        "zset": lambda key: client.zrange(key, 0, -1, withscores=True),
        "stream": client.xrange,
    }
    return {key: readers[client.get_encoder().decode(client.type(key), force=True)](key) for key in client.scan_iter()}


@pytest.mark.parametrize("options", [{}, {"protocol": 2, "decode_responses": True}, {"protocol": 3}])
def test_a_session_answers_as_redis_does(client, url, options):
    real, twin = (redis.Redis.from_url(f"{url}/{number}", **options) for number in (0, 1))
    for each in (real, twin):
        seed(each)
    before, session, dice = contents(real), open_session(), random.Random(str(options))
    calls = [(call, dice.randrange(4)) for call in dice.sample(CALLS * 3, 3 * len(CALLS))]
    for start in range(0, len(calls), 6):
        expected = [outcome(call, twin, number) for call, number in calls[start : start + 6]]
        with operation(session):
            actual = [outcome(call, real, number) for call, number in calls[start : start + 6]]
        assert actual == expected, [CALLS.index(call) for call, _ in calls[start : start + 6]]
    assert contents(real) == before
    assert promote_session(finish_session(session)).unreleased == []
    assert contents(real) == contents(twin) != before


def test_a_lock_that_production_holds_is_seen_and_then_free(client):
    lock = client.lock("lock", thread_local=False)
    lock.acquire()
    releasing = threading.Timer(0.2, lock.release)
    releasing.start()
    with operation(open_session()):
        assert not client.lock("lock").acquire(blocking=False)
        assert client.lock("lock", sleep=0.01).acquire(blocking_timeout=20)
    releasing.join()
    assert client.keys() == []


def test_a_watch_is_broken_by_the_sessions_own_write(client):
    with operation(open_session()), client.pipeline() as pipeline:
        pipeline.watch("number")
        client.incr("number")
        pipeline.multi()
        with pytest.raises(redis.WatchError):
            pipeline.set("number", 7).execute()
        assert client.get("number") == b"1"


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.flushdb(),
        lambda c: c.move("text", 1),
        lambda c: c.config_set("maxmemory", 1),
        lambda c: c.blpop(["absent"], 0),
        lambda c: c.pfadd("people", "b"),
        lambda c: c.eval("redis.call('SET', 'text', 'new') return redis.call('KEYS', '*')", 0),
    ],
)
def test_what_cannot_be_imitated_is_refused(client, call):
    seed(client)
    client.pfadd("people", "a")
    before = contents(client)
    with operation(open_session()):
        with pytest.raises(Unsupported):
            call(client)
        assert client.get("text") == b"abc"
    assert contents(client) == before


def test_a_password_that_the_environment_has_is_not_stored(client, url, monkeypatch):
    monkeypatch.setenv("SOME_REDIS_URL", url)
    other = redis.Redis.from_url(f"{url}/2")
    with operation(session := open_session()):
        other.set("a", 1)
    assert not any(PASSWORD.encode() in effect.payload for effect in Effect.objects.filter(session=session))
    promote_session(finish_session(session))
    assert other.get("a") == b"1"
