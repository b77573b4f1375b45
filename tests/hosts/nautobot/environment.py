"""Nautobot's own Python environment, and a dump of its migrated database. Both are kept, as migrating takes minutes."""

import subprocess
import sys
from pathlib import Path

from devtools import ROOT, programs

VERSION = "3.3.0"
HOME = ROOT / ".local" / "nautobot"
PYTHON = HOME / "bin" / "python"
DUMP = ROOT / ".local" / f"nautobot-{VERSION}.sql"


def install():
    uv = Path(sys.executable).with_name("uv")
    _run(uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, HOME)
    packages = [f"nautobot=={VERSION}", "gunicorn", "--editable", f"{ROOT}[psycopg]"]
    _run(uv, "pip", "install", "--quiet", "--python", PYTHON, *packages)


def migrate(site):
    """Call this before cowscore is in the settings, so that the dump does not depend on the checkout."""
    tools, url = programs.postgres(), site.database.url
    if DUMP.exists():
        _run(tools / "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", f"--file={DUMP}", url)
        return
    site.manage("migrate", timeout=3600)
    partial = DUMP.with_suffix(".part")
    _run(tools / "pg_dump", "--no-owner", "--no-privileges", f"--file={partial}", url)
    partial.rename(DUMP)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stderr
