"""What `doctor` can tell from the installed packages and from recent sessions: each risk, with its remedy."""

import sys
from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from cowscore_django.effects import registry, uncontained
from cowscore_django.models import Effect

_RECENT = timedelta(days=7)
_BLOCK = 'Set EFFECTS["unknown"] to "block", or write an adapter'
# By the module that a host imports. The gate sees the first group, and cannot see the second.
_SOCKET_CLIENTS = (
    *("pymongo", "pika", "aio_pika", "kafka", "aiokafka", "nats", "paho.mqtt", "pymemcache", "ldap3"),
    *("paramiko", "neo4j", "cassandra", "pymysql", "asyncpg", "valkey", "aioredis", "coredis"),
)
_COMPILED_CLIENTS = ("grpc", "confluent_kafka", "pycurl", "zmq", "pylibmc", "ldap", "MySQLdb", "pyodbc", "temporalio")
_QUEUES = (
    "django_q",
    "procrastinate",
    "background_task",
    "arq",
    "saq",
    "taskiq",
    "apscheduler",
    "zappa",
    "hatchet_sdk",
)


def risks() -> Iterator[str]:
    for name in _in_use(_QUEUES):
        yield (
            f"{name} is a task queue that no adapter covers, so no session runs its jobs. Write a QueueAdapter. "
            'Unless it keeps jobs in the default database or in Redis, also set EFFECTS["unknown"] to "block".'
        )
    for name in _in_use(_SOCKET_CLIENTS):
        yield f"{name} is a client that no adapter covers, so a session's use of it meets the gate. {_BLOCK}."
    for name in _in_use(_COMPILED_CLIENTS):
        yield (
            f"{name} sends from compiled code, where the gate cannot see it. Write an adapter, or keep the session "
            "server away from that service with a firewall."
        )
    for adapter in registry.adapters():
        yield from adapter.risks()


def _in_use(modules: tuple[str, ...]) -> list[str]:
    """Those that the host has imported, less those that one of its adapters is named after."""
    covered = {adapter.name for adapter in registry.adapters()}
    cache_backends = " ".join(cache["BACKEND"].lower() for cache in settings.CACHES.values())
    return [
        name
        for name in modules
        if (name in sys.modules or apps.is_installed(name)) and name not in covered and name not in cache_backends
    ]


def seen_lately() -> list[uncontained.Uncontained]:
    return uncontained.among(Effect.objects.filter(session__created_at__gte=timezone.now() - _RECENT))
