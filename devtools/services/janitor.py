"""Ends the services of a process that died without doing so itself, even by `kill -9`.

Run as a script, with the directory to remove as its argument. Its owner writes `+PID SIGNAL` and `-PID` lines to
its input, and the end of that input means that the owner has gone.
"""

import contextlib
import os
import shutil
import signal
import sys
import time


def signal_group(leader: int, number: int) -> bool:
    """Whether anyone was left to receive the signal."""
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def main(directory: str) -> None:
    groups: dict[int, int] = {}
    for line in sys.stdin:
        leader, *number = map(int, line[1:].split())
        if line.startswith("+"):
            groups[leader] = number[0]
        else:
            groups.pop(leader, None)

    for leader, stop in groups.items():
        signal_group(leader, stop)
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline and any(signal_group(leader, 0) for leader in groups):
        time.sleep(0.05)
    for leader in groups:
        signal_group(leader, signal.SIGKILL)
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(directory)


if __name__ == "__main__":
    main(sys.argv[1])
