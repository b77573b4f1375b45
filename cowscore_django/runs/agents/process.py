"""Run an agent's process. Nothing in its process group outlives the call, even if the runner itself is killed."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

OUTPUT_BYTES = 64 * 1024  # kept of each stream, half from its start and half from its end
_GRACE_SECONDS = 2
# A shell that kills the agent's process group when its own stdin closes. The runner holds the other end of that pipe,
# so this happens even if the runner gets SIGKILL.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'


@dataclass(frozen=True)
class ProcessResult:
    code: int | None  # None if we stopped the process
    stdout: str
    stderr: str


class OutputBuffer:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head = self._tail = b""
        self._total = 0

    def add(self, data: bytes) -> "OutputBuffer":
        self._total += len(data)
        room = OUTPUT_BYTES // 2 - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-OUTPUT_BYTES // 2 :]
        return self

    def text(self) -> str:
        if self._total <= OUTPUT_BYTES:
            return (self._head + self._tail).decode(errors="replace")
        # Drop the partial word on each side of the cut. The masker would not recognise half a secret.
        head = self._head[:-512] + re.sub(rb"\S+\Z", b"", self._head[-512:])
        tail = re.sub(rb"\A\S{1,512}", b"", self._tail)
        note = f"\n[{self._total - len(head) - len(tail):,} bytes left out]\n".encode()
        return (head + note + tail).decode(errors="replace")


def run_process(
    argv: Sequence[str], stdin: str, env: Mapping[str, str], should_stop: Callable[[], bool]
) -> ProcessResult:
    """
    Run `argv` in a new process group until it exits or `should_stop()` is true, and return its exit code and output.

    A process that has to stop gets SIGTERM and a short grace period, and its `code` is None. In every case the whole
    group then gets SIGKILL. If the runner dies first, a watchdog shell sends that signal instead.
    """
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode())
        source.seek(0)
        process = subprocess.Popen(
            argv, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env, start_new_session=True
        )
    stdout, stderr = OutputBuffer(), OutputBuffer()
    watchdog = None
    with process, selectors.DefaultSelector() as streams:
        try:
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )
            for pipe, capture in ((process.stdout, stdout), (process.stderr, stderr)):
                assert pipe
                streams.register(pipe, selectors.EVENT_READ, capture)
            while (code := process.poll()) is None and not should_stop():
                _read(streams)
            if code is None:
                _signal_group(process.pid, signal.SIGTERM)
                _read_while(streams, lambda: process.poll() is None)
        finally:
            _signal_group(process.pid, signal.SIGKILL)
            if watchdog:
                watchdog.kill()
                watchdog.communicate()
        # The pipes may never close, because a child that left the process group can keep them open.
        _read_while(streams, lambda: bool(streams.get_map()))
    return ProcessResult(code, stdout.text(), stderr.text())


def _read(streams: selectors.BaseSelector) -> None:
    for key, _ in streams.select(0.05 if streams.get_map() else 0.01):
        if data := os.read(key.fd, 1 << 16):
            key.data.add(data)
        else:
            streams.unregister(key.fileobj)


def _read_while(streams: selectors.BaseSelector, condition: Callable[[], bool]) -> None:
    """Keep reading the output while the condition holds, for at most the grace period."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while condition() and time.monotonic() < deadline:
        _read(streams)


def _signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS answers EPERM for a group of zombies
        os.killpg(leader, number)
