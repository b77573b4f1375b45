"""`report` and `compare`. The site works them out, and this prints them."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from cowscore_django.console.sites import connect
from cowscore_django.output import Output
from cowscore_django.runs import options as shared

if TYPE_CHECKING:
    from cowscore_django.client import Client


def report(options: Namespace, out: Output) -> None:
    shared.check_format(options)
    _show(connect(options)[0], "report", options, out, label=options.label, per=options.per or "trial")


def compare(options: Namespace, out: Output) -> int | None:
    shared.check_format(options)
    return shared.compare_status(
        _show(connect(options)[0], "compare", options, out, a=options.a, b=options.b), options, out
    )


def _show(client: "Client", route: str, options: Namespace, out: Output, **query: str) -> dict[str, Any]:
    if options.format == "table":
        return show_table(client, route, out, **query)
    answer = client.request("GET", route, format=options.format, **query)
    shared.write_file([answer["text"]], options, out)
    return dict(answer["json"])


def show_table(client: "Client", route: str, out: Output, **query: str) -> dict[str, Any]:
    answer = client.request("GET", route, width=out.console.width, **query)
    out.json(answer["json"])
    out.line(answer["text"].rstrip("\n"))
    return dict(answer["json"])
