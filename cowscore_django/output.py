"""How verbs print: tables for people, or only JSON on stdout. Text from users and agents is never markup."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from django.core.serializers.json import DjangoJSONEncoder
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 200  # wide enough that an id is never folded


class UsageError(Exception):
    """The command was used wrongly. It exits with 2."""


def plain(value: object, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(_CONTROL.sub("\ufffd", str(value)), style=style)


class Output:
    def __init__(self, stdout: IO[str], stderr: IO[str], as_json: bool) -> None:
        self.stdout = stdout
        self.as_json = as_json
        self.errors = Console(file=stderr, highlight=False)
        self.console = Console(file=stdout, highlight=False, quiet=as_json)
        if not self.console.is_terminal:
            self.console.width = _PIPE_WIDTH

    def json(self, document: Any) -> None:
        """Printed only with --json."""
        if self.as_json:
            self.stdout.write(json.dumps(document, indent=2, cls=DjangoJSONEncoder) + "\n")

    def line(self, text: object = "", style: str = "") -> None:
        """Printed only without --json, as are tables."""
        self.console.print(plain(text, style), soft_wrap=True)

    def warn(self, text: object) -> None:
        self.errors.print(plain(text, "yellow"), soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for header in headers:
            table.add_column(plain(header), overflow="fold", no_wrap=header == "id")
        for row in rows:
            table.add_row(*(plain("" if cell is None else cell) for cell in row))
        self.console.print(table)
