"""The UNIQUE setting, checked on the promoted data before it is committed."""

from collections.abc import Iterator, Mapping

from django.db import connection

from cowscore_django.driver import sql
from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import marked_deleted
from cowscore_django.live import rows as live
from cowscore_django.promotion.keys import UniqueKey, declared_keys
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.quoting import quoted
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.right_of_way import GiveWay
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_LONG_TRANSACTION = """
    SELECT l.pid FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.relation = to_regclass(format('%%I.%%I', %s::text, %s::text)) AND a.datname = current_database()
      AND l.pid <> pg_backend_pid() AND a.application_name <> 'cowscore-session'
      AND coalesce(a.xact_start < clock_timestamp() - interval '1 second', l.mode = 'ShareUpdateExclusiveLock')
"""


class UniqueCheck:
    def __init__(self, plan: Plan, today: Mapping[str, Table]) -> None:
        self.plan = plan
        self.claims: list[tuple[Table, UniqueKey, list[NetRow]]] = []
        for name, rows in plan.by_table().items():
            for key in declared_keys(today[name]):
                taking = [
                    r for r in rows if key.involves(r.after) and not marked_deleted(today[name], r.context | r.after)
                ]
                if taking:
                    self.claims.append((today[name], key, taking))

    @property
    def tables(self) -> list[Table]:
        return [table for table, _, _ in self.claims]

    def lock_tables(self) -> None:
        """
        Wait for every transaction that has read or written these tables, and block new ones until the commit.

        A lock that only stops writes would not do: a writer that has read "the highest number is 51" would wait for
        the commit and then insert its own 52. Only ACCESS EXCLUSIVE also waits for that writer's read lock.
        """
        for table in {table.name: table for table in self.tables}.values():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_stat_clear_snapshot()")
                cursor.execute(_LONG_TRANSACTION, [table.schema, table.relname])
                if holder := cursor.fetchone():  # while we wait for the lock, every other query queues behind us
                    raise GiveWay(
                        f"A long transaction (process {holder[0]}) is using {table.label}, and might be about to "
                        "take the same UNIQUE key, or the same place in a tree."
                    )
            live.driver().execute(sql.SQL("LOCK TABLE {} IN ACCESS EXCLUSIVE MODE").format(live.relation(table)))

    def conflicts(self) -> Iterator[Clash]:
        """Call this after the net has been written."""
        for table, key, rows in self.claims:
            own = table.key or key.columns
            wanted = [[(row.context | row.key | row.after).get(name) for name in own] for row in rows]
            for row, found in zip(rows, live.find(table, own, wanted, sharing=key.columns), strict=True):
                other = next((other for other in found if not marked_deleted(table, other)), None)
                if other is None:
                    continue
                taken = shown(table, {name: other[name] for name in key.columns})
                what = ", ".join(f"{name} {quoted(value)}" for name, value in taken.items())
                name = row_name(table, {part: other[part] for part in table.key})
                yield self.plan.clash("unique", row, f"would have {what}, as {name} has. UNIQUE forbids that.")
