"""Wrap an MCP server, so that any MCP client works in a session, and its work waits for review.

The same as the console script's, with the key and the prefix from this project's settings.
"""

from argparse import ArgumentParser

from cowscore_django.console import wrapper
from cowscore_django.console.sites import add_site_options
from cowscore_django.console.wrapper import handle

__all__ = ["add_arguments", "handle"]


def add_arguments(parser: ArgumentParser) -> None:
    add_site_options(parser)
    wrapper.add_options(parser)
