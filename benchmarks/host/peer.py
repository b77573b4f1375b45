"""What a Django project needs to use a peer, after that peer's README. Run as a module, it enables the tables."""

import asyncio
import os
from collections.abc import Callable
from typing import Any
from uuid import UUID, uuid4

import psycopg
from agentcow import postgres, scoring
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse

TABLES = ("host_shelf", "host_item", "host_ticket")


class Executor:
    def __init__(self, driver: psycopg.Connection[Any]) -> None:
        self.driver = driver

    async def execute(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.driver.execute(sql)
        return cursor.fetchall() if cursor.description else []


def middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def serve(request: HttpRequest) -> HttpResponse:
        if not (session := request.headers.get("X-Agent-Session-Id")):
            return get_response(request)
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("; ".join(postgres.build_cow_variable_statements(UUID(session), uuid4())))
            return get_response(request)

    return serve


def score(reference: str, session: str) -> dict[str, int]:
    with psycopg.connect(os.environ["DATABASE_URL"]) as driver:
        result = asyncio.run(scoring.score_cow_sessions(Executor(driver), UUID(reference), UUID(session), "public"))
    return {"paired": result.counts["matched"], "operations": len(result.op_struct_scores)}


async def enable() -> None:
    with psycopg.connect(os.environ["DATABASE_URL"]) as driver:
        await postgres.deploy_cow_functions(Executor(driver))
        for table in TABLES:
            await postgres.enable_cow(Executor(driver), table)


if __name__ == "__main__":
    asyncio.run(enable())
