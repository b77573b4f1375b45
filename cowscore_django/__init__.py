"""Run agents on live data in isolation, score what they did, and promote what is good."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cowscore_django.promotion import promote_session
    from cowscore_django.references import open_session
    from cowscore_django.scoring.storage import score_session
    from cowscore_django.sessions import current_session, finish_session, operation

__all__ = ["current_session", "finish_session", "open_session", "operation", "promote_session", "score_session"]

_HOMES = {"score_session": "scoring.storage", "promote_session": "promotion", "open_session": "references"}


def __getattr__(name: str) -> Any:
    # Django imports this package before any model can be loaded, and so may a script or a conftest.py.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def find() -> Any:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'sessions')}"), name)

    from django.apps import apps

    return find() if apps.ready else lambda *args, **kwargs: find()(*args, **kwargs)
