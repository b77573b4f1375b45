"""Other programs. Only the name goes on record, since arguments often hold passwords."""

import os
import re
from typing import Any

from cowscore_django.effects.gate import rules
from cowscore_django.hooks import Function

# Allowing `convert` must not allow `convert a b; rm c`, so such a command line goes by the shell's name.
_ONE_COMMAND = re.compile(r"\s*([\w./+-]+)(\s[^;&|<>`$\n]*)?")


def _admit(program: Any, arguments: Any = ()) -> None:
    if not rules.watching():
        return
    path = os.fsdecode(program)
    if isinstance(arguments, list | tuple) and len(arguments) == 3 and path.endswith("sh") and arguments[1] == "-c":
        command = _ONE_COMMAND.fullmatch(os.fsdecode(arguments[2]))
        path = command[1] if command else path
    name = os.path.basename(path)
    rules.admit("process", f"run {name}", name, lambda entry: entry in (name, path))


EVENTS: dict[str, Function] = {
    "subprocess.Popen": lambda program, arguments, cwd, env: _admit(program or arguments[0], arguments),
    "os.posix_spawn": lambda program, arguments, env: _admit(program, arguments),
    "os.exec": lambda program, arguments, env: _admit(program, arguments),
    "os.system": lambda command: _admit("sh", ["sh", "-c", command]),
    "os.fork": lambda: _admit("fork"),
    "os.forkpty": lambda: _admit("fork"),
}
