"""Whether this process can run sessions, and the patches that it needs for them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from django.conf import settings
from django.db.models.signals import pre_save

from cowscore_django import driver, effects
from cowscore_django.capture import statements
from cowscore_django.conf import config, is_session_server
from cowscore_django.errors import Disabled
from cowscore_django.isolation import patches
from cowscore_django.sessions.http import form_errors


def prepare() -> None:
    """Called from `ready()`. A process that cannot run sessions is left unpatched."""
    given = getattr(settings, "COWSCORE", {})  # not `config()`, which a bad value breaks before a check can explain it
    if isinstance(given, Mapping) and given.get("ENABLED", True) and not driver.problem():
        _install_patches()
        if is_session_server():
            effects.gate.arm()  # now, to learn which sockets the host connects as it loads
        with suppress(Exception):  # a bad setting or adapter must not stop the site. It refuses sessions, and says why
            effects.install()


def require_enabled() -> None:
    if not config().enabled:
        raise Disabled('Sessions are switched off here (COWSCORE["ENABLED"]).')
    driver.require()
    # Here rather than in `ready()` alone, since a test may switch sessions on, or add an adapter, later.
    _install_patches()
    effects.install()


@cache
def _install_patches() -> None:
    patches.install()
    form_errors.install()
    pre_save.connect(statements.note_save)
