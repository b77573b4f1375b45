"""The options of the verbs that send a task's own requests to the host."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from cowscore_django.errors import BadRequest
from cowscore_django.management.verbs import UsageError
from cowscore_django.transport.target import Target


def add_host_options(parser: ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="a running server; otherwise requests run in this process")
    parser.add_argument(
        "--header",
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
        help="sent with the task's requests, for the host's credentials; $NAME is read from the environment",
    )


def host_options(options: Namespace) -> tuple[str | None, Mapping[str, str]]:
    """The base URL, if one was given, and the headers."""
    try:
        target = Target.parse(options.base_url or "http://localhost", options.header)
    except BadRequest as error:
        raise UsageError(str(error)) from error
    return options.base_url and target.url, target.headers
