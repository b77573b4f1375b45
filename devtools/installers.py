"""Install programs from conda-forge or Debian. Uses the standard library alone."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from devtools import SetupError
from devtools.programs import TOOLS


def succeeds(*command: str | Path) -> bool:
    """Run a command quietly, and show its last words if it fails."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        print(done.stdout[-3000:], flush=True)
    return not done.returncode


def from_conda_forge(name: str, spec: str) -> Path | None:
    """Put a package in a folder of ours, which needs no root and changes nothing else. Returns its `bin`."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        return None
    TOOLS.mkdir(parents=True, exist_ok=True)
    if TOOLS.lstat().st_uid != os.geteuid():
        raise SetupError(f"{TOOLS} belongs to another user. Remove it, and try again.")
    print(f"Installing {spec} from conda-forge in {TOOLS / name}", flush=True)
    create = ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix", str(TOOLS / name)]
    return TOOLS / name / "bin" if succeeds(conda, *create, spec) else None


def from_debian(package: str) -> bool:
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not all(map(shutil.which, ["apt-get", *sudo[:1]])):
        return False
    print(f"Installing {package} with apt-get", flush=True)
    # We want the programs only: the last two variables ask the package not to start its system-wide server.
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "RUNLEVEL=1", "SYSTEMD_OFFLINE=1", "apt-get"]
    succeeds(*apt, "update")  # one dead source fails this, and need not fail the install
    return succeeds(*apt, "install", "--yes", "--no-install-recommends", package)
