import json
import sys

import httpx
import pytest

from devtools.services import Process


def command(host, session, *words):
    return host.do("stores/redis", session, command=json.dumps(words))


def test_a_bare_redis_client_sees_its_own_writes_and_promotion_repeats_them(host):
    session = host.open()
    command(host, None, "SET", "visits", 10)
    with host.untouched():
        assert command(host, session, "INCR", "visits") == "11"
        assert command(host, session, "INCR", "visits") == "12"
    assert command(host, None, "INCRBY", "visits", 100) == "110"
    host.promote(session)
    assert command(host, None, "GET", "visits") == "b'112'"
    listed = [(e["kind"], e["state"], e["summary"]) for e in host.effects(session) if e["state"] != "private"]
    assert listed == [("redis", "released", "INCR visits")] * 2


def test_the_async_redis_client(host):
    assert host.do("stores/redis_async", host.open()) == [1, [2, 0]]
    host.contained("stores/redis_async", "redis async")


def test_a_redis_write_that_cannot_be_imitated_is_refused(host):
    with host.untouched():
        response = host.request("stores/redis", host.open(), command='["FLUSHALL"]')
    assert (response.status_code, response.json()["error"]) == (501, "unsupported")
    assert "FLUSHALL" in response.json()["detail"]


def test_a_channel_layers_message_is_held(host):
    session = host.contained("stores/message", "redis asgi", layer="default")
    [effect] = host.effects(session)
    assert (effect["kind"], effect["state"], effect["summary"]) == ("message", "held", "send desk")
    assert "hunter2" not in str(effect)
    host.promote(session)
    assert command(host, None, "ZCARD", "asgidesk") == "2"


def test_the_pubsub_layer_too(host):
    with host.redis.connect() as client, client.pubsub(ignore_subscribe_messages=True) as listener:
        listener.subscribe("desk")
        host.do("stores/message", session := host.open(), layer="pubsub")
        client.publish("desk", "first")
        host.promote(session)
        heard = [found["data"] for _ in range(3) if (found := listener.get_message(timeout=5))]
    assert heard[0] == b"first"
    assert b"ring" in heard[1]


def test_cacheops_is_neither_read_nor_written(host):
    session = host.open()
    assert host.do("stores/price") == host.do("stores/price") == [100, 1]
    with host.untouched():
        assert host.do("stores/price", session, to=1) == host.do("stores/price", session) == [1, 0]
        assert host.do("stores/price") == [100, 1]
    host.site.database.query("UPDATE host_cachedproduct SET name = 'lamp', price = 99")
    assert host.do("stores/price") == [100, 1], "the control: production does read from the cache"
    host.site.database.query("UPDATE host_cachedproduct SET price = 100")
    host.promote(session)
    assert host.do("stores/price") == [1, 0]


@pytest.fixture
def s3(host):
    url = host.site.env["HOST_S3"]
    arguments = [sys.executable, "-m", "moto.server", "--host=127.0.0.1", f"--port={httpx.URL(url).port}"]
    moto = Process(host.site.workspace, "moto", arguments, cwd=host.site.directory, env=host.site.environ)
    moto.wait_for_log("Running on")
    httpx.put(f"{url}/files").raise_for_status()
    yield
    moto.stop()


def test_s3_through_django_storages(host, s3):
    session = host.open()
    assert host.do("stores/s3", save="old") == {"old": "old"}
    assert host.do("stores/s3", session, save="new") == {"old": "old", "new": "new"}
    assert host.do("stores/s3", session, delete="old") == {"new": "new"}
    assert host.do("stores/s3") == {"old": "old"}
    assert [(effect["kind"], effect["state"]) for effect in host.effects(session)] == [("file", "held")] * 2
    host.promote(session)
    assert host.do("stores/s3") == {"new": "new"}
