"""
psycopg 3, which the host installs. We do not depend on it: Django prefers it to psycopg2 as soon as it is there, so
installing it would move a host's production to another driver.

Every module takes psycopg from here, and so can be imported without it. Using it then raises `Disabled`.
"""

from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import load_backend

from cowscore_django.errors import Disabled

__all__ = ["REMEDY", "Driver", "TransactionStatus", "problem", "psycopg", "require", "sql"]

_OLDEST = (3, 2)
REMEDY = (
    "Run `pip install 'psycopg[binary]>=3.2'`, then `manage.py migrate`. Test the site on it first, because Django "
    "leaves psycopg2 as soon as psycopg 3 is installed: raw SQL such as `IN %s` with a tuple needs a change."
)


@cache
def problem() -> str:
    """Why the host's database driver cannot run sessions, or "" if it can."""
    wrapper = load_backend(connections.settings[DEFAULT_DB_ALIAS]["ENGINE"]).DatabaseWrapper
    if wrapper.vendor != "postgresql":
        return "Sessions need PostgreSQL as the default database."
    name, version = wrapper.Database.__name__, wrapper.Database.__version__.split()[0]
    if name != "psycopg" or tuple(map(int, version.split(".")[:2])) < _OLDEST:
        return f"Sessions need psycopg 3.2 or later, and this site runs on {name} {version}."
    return ""


def require() -> None:
    if why := problem():
        raise Disabled(f"{why} `manage.py check` says what to do.")


class _Missing:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # a tool that inspects every module, such as Django's autoreloader
            raise AttributeError(name)
        raise Disabled(problem())


if TYPE_CHECKING:
    import psycopg
    from psycopg import sql
    from psycopg.pq import TransactionStatus

    Driver: TypeAlias = psycopg.Connection[Any]
else:
    try:
        import psycopg
        from psycopg import sql
        from psycopg.pq import TransactionStatus

        Driver = psycopg.Connection
    except ImportError:
        psycopg = sql = TransactionStatus = _Missing()
        Driver = object
