"""Keep what a score depends on beside the journal, so that it comes out the same whenever it is worked out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils.module_loading import import_string

from cowscore_django import journal
from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.host.bookkeeping import package_records
from cowscore_django.host.products import installed_rules
from cowscore_django.models import Effect, Session, Snapshot
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.names import Names
from cowscore_django.scoring.inputs.rules import ProductRules, Rules
from cowscore_django.scoring.storage.names import addresses_of, names_of
from cowscore_django.scoring.storage.traits import traits_of


def observe(session: Session) -> Snapshot:
    """Gather what scores and pages need beside the journal. Runs inside the session, at finishing, and only reads."""
    with outside():
        entries = journal.read(session)
        mailed = Effect.objects.filter(session=session, kind="email").exists()
    changes = [change for entry in entries for change in entry.changes]
    names, traits = describe(session.tables, changes, {entry.operation.actor for entry in entries if mailed})
    return Snapshot(session=session, names=names, traits=traits, settings=todays_settings())


def describe(
    tables: Mapping[str, Table], changes: Sequence[RowChange], mailing_actors: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A snapshot's names and traits. The names under "@" are the addresses of the users who acted."""
    by_table: dict[str, list[RowChange]] = {}
    for change in changes:
        by_table.setdefault(change.table, []).append(change)
    traits = {name: asdict(traits_of(tables[name], rows)) for name, rows in by_table.items()}
    addresses = addresses_of(mailing_actors)
    return names_of(tables, changes) | ({"@": addresses} if addresses else {}), traits


def keep(session: Session, observed: Snapshot | None) -> None:
    """Store what `observe` gathered. A session that did not finish well gets no settings, and so never a score."""
    if observed is not None:
        if session.status != Session.Status.FINISHED:
            observed.settings = {}
        observed.save()


def names_for(session: Session) -> Names:
    """The names of the rows that a finished session wrote or pointed at. One query."""
    return Names(Snapshot.objects.filter(session=session).values_list("names", flat=True).first() or {})


def todays_settings() -> dict[str, Any]:
    found = config()
    return {
        **{key: list(getattr(found, key.lower()).texts) for key in ("IGNORE", "TRANSIENT", "SOFT_DELETE")},
        # As pairs, because the first that matches decides and jsonb keeps no order.
        **{key: list(getattr(found, key.lower()).items()) for key in ("COMPARATORS", "SCORERS", "WEIGHTS")},
        "RULES_OFF": list(found.rules_off),
        "PRODUCTS": installed_rules(),
        "PACKAGE_RECORDS": list(package_records().texts),
        "TIME_ZONE": settings.TIME_ZONE or "UTC",
    }


def rules_from(kept: Mapping[str, Any], scored: Collection[str] = ()) -> Rules:
    """`scored` names the known packages' models that count this time."""
    records = [label for label in kept.get("PACKAGE_RECORDS", ()) if label not in scored]
    off = frozenset(kept.get("RULES_OFF", ()))
    products = kept["PRODUCTS"] if "PRODUCTS" in kept else installed_rules()  # an older snapshot has none
    return Rules(
        off=off,
        products=ProductRules.of(rules for name, rules in products.items() if name not in off),
        ignore=Selectors([*kept["IGNORE"], *records]),
        transient=Selectors(kept["TRANSIENT"]),
        soft_delete=Selectors(kept["SOFT_DELETE"]),
        comparators={selector: import_string(path) for selector, path in kept["COMPARATORS"]},
        weights=dict(kept["WEIGHTS"]),
        zone=ZoneInfo(kept["TIME_ZONE"]),
    )
