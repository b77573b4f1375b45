"""Find PostgreSQL, Redis and Chromium where they are installed. Uses the standard library alone."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
from pathlib import Path

from devtools import ROOT

OLDEST_POSTGRES = 15

# PostgreSQL refuses to run as root, and the account that runs it instead cannot see into root's home.
TOOLS = Path("/var/tmp/cowscore-django-tools") if os.geteuid() == 0 else ROOT / ".local" / "tools"

POSTGRES_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)
BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def postgres_version(directory: Path) -> int:
    """The major version of the server in a directory, or 0 where there is none that runs."""
    try:
        output = subprocess.run([directory / "postgres", "--version"], capture_output=True, text=True).stdout
    except OSError:
        return 0
    found = re.search(r"\d+", output)
    return int(found.group()) if found else 0


def postgres() -> Path | None:
    """The directory of `initdb` and `postgres`. POSTGRES_BIN chooses one."""
    if chosen := os.environ.get("POSTGRES_BIN"):
        places = [Path(chosen)]
    else:
        places = [Path(on_path).resolve().parent] if (on_path := shutil.which("initdb")) else []
        places += [Path(place) for pattern in POSTGRES_PLACES for place in sorted(glob.glob(pattern), reverse=True)]
        places += installed_by_us("postgresql")
    return next((place for place in places if postgres_version(place) >= OLDEST_POSTGRES), None)


def redis() -> Path | None:
    return _first("redis-server", "valkey-server", *(f"{to}/redis-server" for to in installed_by_us("redis-server")))


def chromium() -> Path | None:
    """The browser for the tests. CHROMIUM chooses one."""
    chosen = os.environ.get("CHROMIUM")
    return _first(chosen) if chosen else _first(*BROWSERS)


def pgbouncer() -> Path | None:
    return _first("pgbouncer", "/usr/sbin/pgbouncer")


def installed_by_us(name: str) -> list[Path]:
    # Anyone can make a directory in /var/tmp, so run nothing from one that is not ours.
    return [TOOLS / name / "bin"] if TOOLS.exists() and TOOLS.lstat().st_uid == os.geteuid() else []


def _first(*names: str) -> Path | None:
    return next((Path(found) for name in names if (found := shutil.which(name))), None)
