"""`python -m devtools.setup demo|test`: make .venv, and find or install programs. Standard library only."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devtools import ROOT, SetupError, installers, programs

VENV = ROOT / ".venv"
LOCK = ROOT / "requirements-dev.txt"
GROUPS = {"demo": "evalsite", "test": "dev"}


class Program(NamedTuple):
    find: Callable[[], Path | None]
    debian: str
    conda_forge: str | None
    homebrew: str


POSTGRES = Program(programs.postgres, "postgresql", "postgresql=15", "postgresql@17")
REDIS = Program(programs.redis, "redis-server", "redis-server", "redis")
CHROMIUM = Program(programs.chromium, "chromium", None, "google-chrome")
PGBOUNCER = Program(programs.pgbouncer, "pgbouncer", None, "pgbouncer")


def provide(program: Program) -> bool:
    if not program.find() and program.conda_forge:
        installers.from_conda_forge(program.debian, program.conda_forge)
    if not program.find():
        installers.from_debian(program.debian)
    return bool(program.find())


def provide_programs(purpose: str) -> None:
    if (chosen := os.environ.get("POSTGRES_BIN")) and not programs.postgres():
        raise SetupError(f"POSTGRES_BIN is {chosen}, which has no PostgreSQL {programs.OLDEST_POSTGRES} or later.")
    if purpose == "test":
        needed = [POSTGRES, REDIS, CHROMIUM]  # the tests that crash a server always start their own
    else:
        needed = [program for program, url in ((POSTGRES, "DATABASE_URL"), (REDIS, "REDIS_URL")) if not os.getenv(url)]
    if missing := [program for program in needed if not provide(program)]:
        if sys.platform == "darwin":
            line = "brew install " + " ".join(program.homebrew for program in missing)
        else:
            line = "sudo apt-get install " + " ".join(program.debian for program in missing)
        names = " and ".join(program.debian for program in missing)
        raise SetupError(f"Could not find or install {names}. Run this, then try again:\n\n    {line}\n")
    if purpose == "test" and not provide(PGBOUNCER):
        print("PgBouncer was not found, so its tests will be skipped.")


def make_environment(group: str) -> None:
    """Install a dependency group at the locked versions, unless that was done already."""
    python = VENV / "bin" / "python"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes() + LOCK.read_bytes()).hexdigest()
    stamps = [VENV / f"installed-{name}" for name in (group, "dev")]
    if python.exists() and any(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return

    print("Installing Python packages in .venv; the first time takes a minute or two", flush=True)
    create = [sys.executable, "-m", "venv", "--clear", str(VENV)]
    ready = (python.exists() and (VENV / "bin" / "pip").exists()) or installers.succeeds(*create)
    if not ready and not (installers.from_debian("python3-venv") and installers.succeeds(*create)):
        raise SetupError("Could not make .venv. Run this, then try again:\n\n    sudo apt-get install python3-venv\n")
    pip = [str(python), "-m", "pip", "install", "--disable-pip-version-check"]
    project = ["--constraint", LOCK.name, "--no-compile", "--editable", ".", "--group", group]
    if not (installers.succeeds(*pip, "pip>=25.1") and installers.succeeds(*pip, *project)):  # 25.1 brought --group
        raise SetupError("pip could not install the dependencies; its message is above.")
    stamps[0].write_text(wanted)


def main(purpose: str) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036 - this is what an older Python gets to run
        raise SetupError(f"Python 3.10 or later is needed. Name one: make {purpose} PYTHON=python3.12")
    os.chdir(ROOT)
    provide_programs(purpose)
    make_environment(GROUPS[purpose])


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
