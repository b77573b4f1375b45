"""The options that name a site."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from cowscore_django.conf import config
from cowscore_django.errors import BadKey, BadRequest
from cowscore_django.output import UsageError
from cowscore_django.transport.target import Target

if TYPE_CHECKING:
    from cowscore_django.client import Client


def add_site_options(parser: ArgumentParser) -> None:
    parser.add_argument("--url", metavar="SITE_ROOT", required=True, help="such as https://tracker.example.com")
    parser.add_argument("--prefix", help="the site's URL_PREFIX (default: /_cowscore/)")


def connect(options: Namespace, headers: Iterable[str] = ()) -> tuple["Client", Target]:
    """The site's control API, and where an agent's requests go."""
    from cowscore_django.client import Client

    try:
        target = Target.parse(getattr(options, "base_url", None) or options.url, headers)
        client = Client(
            options.url, config().api_key, prefix=options.prefix or config().url_prefix, headers=target.headers
        )
    except BadKey:
        raise UsageError("Set COWSCORE_API_KEY to the site's API_KEY.") from None
    except BadRequest as error:
        raise UsageError(str(error)) from error
    return client, client.guarded(target)
