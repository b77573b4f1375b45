"""Child processes that cannot outlive us."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from devtools import SetupError
from devtools.services import janitor

T = TypeVar("T")


def reserve_port() -> socket.socket:
    """A loopback port that refuses connections, and that nobody else is given until the socket is closed."""
    reserved = socket.socket()
    reserved.bind(("127.0.0.1", 0))
    return reserved


def free_port() -> int:
    with reserve_port() as reserved:
        return int(reserved.getsockname()[1])


def wait_until(check: Callable[[], T | None], what: str = "the condition", timeout: float = 60) -> T:
    """The first true result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what}.")
        time.sleep(0.05)
    return result


class Workspace:
    """A temporary directory and the processes that use it."""

    def __init__(self) -> None:
        # Under root, PostgreSQL runs as another user, who may not be able to enter root's TMPDIR.
        self.path = Path(tempfile.mkdtemp(prefix="cowscore-", dir="/tmp" if os.geteuid() == 0 else None))
        self.path.chmod(0o711)
        self.processes: list[Process] = []
        self._numbers = itertools.count(1)
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", janitor.__file__, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def new_path(self, name: str) -> Path:
        return self.path / f"{next(self._numbers)}-{name}"

    def tell_janitor(self, line: str) -> None:
        assert self._janitor.stdin
        self._janitor.stdin.write(f"{line}\n".encode())

    def close(self) -> None:
        for process in reversed(self.processes.copy()):
            process.stop()
        assert self._janitor.stdin
        self._janitor.stdin.close()
        self._janitor.wait()


class Process:
    """A service in a process group of its own, so that Ctrl-C reaches us and we stop it in order."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        command: Sequence[str | Path],
        stop_signal: int = signal.SIGKILL,
        **options: Any,
    ) -> None:
        self.name = name
        self.log_path = workspace.new_path(f"{name}.log")
        self._workspace = workspace
        self._stop_signal = stop_signal
        with open(self.log_path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **options
            )
        self.pid = self._child.pid
        workspace.tell_janitor(f"+{self.pid} {int(stop_signal)}")
        workspace.processes.append(self)

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def wait_for_log(self, text: str, times: int = 1) -> None:
        def seen() -> bool:
            if not self.running:
                raise SetupError(f"{self.name} stopped while starting:\n{self.log[-4000:]}")
            return self.log.count(text) >= times

        wait_until(seen, f"{self.name} to start (its log is {self.log_path})", timeout=180)

    def stop(self, stop_signal: int | None = None) -> None:
        """End the process and its children. Safe to repeat."""
        if self not in self._workspace.processes:
            return
        janitor.signal_group(self.pid, stop_signal or self._stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(20)
        janitor.signal_group(self.pid, signal.SIGKILL)
        self._child.wait()
        self._workspace.tell_janitor(f"-{self.pid}")
        self._workspace.processes.remove(self)
