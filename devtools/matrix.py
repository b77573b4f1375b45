"""`make matrix`: the tests on the oldest and newest of Django, PostgreSQL and Python that we support."""

import argparse
import glob
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from devtools import ROOT, SetupError, installers, programs


class Cell(NamedTuple):
    django: str
    python: str
    postgres: int | None  # None: the newest on conda-forge


# `make test` adds Django 5.2 on the machine's own PostgreSQL. These environments are not locked, on purpose.
CELLS = {
    "4.2": Cell("django==4.2.*", "3.10", programs.OLDEST_POSTGRES),
    "5.2": Cell("django==5.2.*", "3.12", None),
    "newest": Cell("django>=6", "3.13", None),
}


def find_python(version: str) -> str:
    def candidates() -> Iterator[str | None]:
        yield shutil.which(f"python{version}")
        yield from glob.glob(os.path.expanduser(f"~/.pyenv/versions/{version}.*/bin/python"))
        yield from (f"{place}/python" for place in programs.installed_by_us(f"python-{version}"))
        if place := installers.from_conda_forge(f"python-{version}", f"python={version}"):
            yield f"{place}/python"

    for python in filter(None, candidates()):
        # pyenv puts a shim on PATH for every version that it has, and only the chosen one runs.
        if os.path.exists(python) and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    raise SetupError(f"Python {version} was not found. Install it, or install micromamba so that we can.")


def find_postgres(major: int | None) -> Path:
    if (own := programs.postgres()) and programs.postgres_version(own) == major:
        return own
    name = f"postgresql-{major or 'newest'}"
    ours = next(filter(programs.postgres_version, programs.installed_by_us(name)), None)
    if found := ours or installers.from_conda_forge(name, f"postgresql={major}" if major else "postgresql"):
        return found
    raise SetupError(f"{name} comes from conda-forge. Install micromamba, and try again.")


def run(name: str, pytest_arguments: list[str]) -> tuple[str, bool]:
    cell = CELLS[name]
    postgres = find_postgres(cell.postgres)
    python = ROOT / ".local" / "matrix" / name / "bin" / "python"
    uv = [sys.executable, "-m", "uv"]
    packages = ["--upgrade", "--editable", ".", "--group", "test", cell.django]
    made = python.exists() or installers.succeeds(*uv, "venv", "--python", find_python(cell.python), python.parents[1])
    if not (made and installers.succeeds(*uv, "pip", "install", "--python", python, *packages)):
        raise SetupError(f"Could not make the environment for {cell.django}; the message is above.")

    django = subprocess.check_output([python, "-m", "django", "--version"], text=True).strip()
    title = f"Django {django}, Python {cell.python}, PostgreSQL {programs.postgres_version(postgres)}"
    print(f"\n{title}", flush=True)
    environ = {**os.environ, "POSTGRES_BIN": str(postgres), "DATABASE_URL": ""}
    return title, subprocess.run([python, "-m", "pytest", *pytest_arguments], env=environ).returncode == 0


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(prog="devtools.matrix", usage="%(prog)s [CELL ...] [-- PYTEST ARGUMENTS]")
    parser.add_argument("cells", nargs="*", help=f"any of {', '.join(CELLS)}; all by default")
    names = parser.parse_args(arguments[:split]).cells or list(CELLS)
    if unknown := set(names) - CELLS.keys():
        parser.error(f"no cell is called {', '.join(sorted(unknown))}; choose from {', '.join(CELLS)}")

    os.chdir(ROOT)
    results = [run(name, arguments[split + 1 :]) for name in names]
    print()
    for title, passed in results:
        print(f"{'passed' if passed else 'FAILED'}  {title}")
    return 0 if all(passed for _, passed in results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
