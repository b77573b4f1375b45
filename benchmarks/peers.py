"""Install each peer in a directory of its own, which only that peer's processes have on their path."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from devtools import ROOT, SetupError

PEERS = {"agent-cow": "0.1.7", "agent-cow-postgresql": "0.2.0"}  # both import as `agentcow`, and need nothing else


def install(name: str) -> Path:
    home = ROOT / ".local" / "peers" / f"{name}-{PEERS[name]}"
    if not (home / "agentcow").is_dir():
        uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
        if not (uv or importlib.util.find_spec("pip")):
            raise SetupError(f"Installing {name} needs uv or pip. Run `make bench`, or pass --no-peers.")
        installer = [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-mpip", "install"]
        command = [*installer, "--no-deps", "--target", str(home), f"{name}=={PEERS[name]}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SetupError(f"{name} could not be installed; --no-peers runs without it.\n{done.stderr}")
    return home
