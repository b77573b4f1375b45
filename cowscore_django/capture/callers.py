"""Which line of the host led here."""

import sys
from collections.abc import Iterator
from functools import cache
from types import FrameType

from django.apps import apps
from django.conf import settings

_FRAMEWORKS = frozenset(
    {"django", "cowscore_django", "rest_framework", "asgiref", "psycopg", "contextlib", "functools", "threading"}
)
_passed_over: set[str] = set()  # their modules, as they are met


def caller() -> str:
    """The nearest line outside the frameworks. This runs for every statement, so it is kept cheap."""
    frame: FrameType | None = sys._getframe(2)
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module not in _passed_over:
            if module == "cowscore_django.middleware":  # further out there is only the web server
                break
            if module.partition(".")[0] not in _FRAMEWORKS:
                return _line(frame)
            _passed_over.add(module)
        frame = frame.f_back
    return ""


def app_caller() -> str:
    """The nearest line in the host's project or apps, past any client library. Failing that, in such a library."""
    lines = [(module_of(frame).partition(".")[0], frame) for frame in stack()]
    lines = [(top, frame) for top, frame in lines if top not in _FRAMEWORKS and top not in sys.stdlib_module_names]
    in_apps = [frame for top, frame in lines if top in _app_packages() or _is_project_code(frame)]
    return _line(in_apps[0] if in_apps else lines[0][1]) if lines else ""


def _is_project_code(frame: FrameType) -> bool:
    return module_of(frame) != "__main__" and "-packages" not in frame.f_code.co_filename  # site- or dist-packages


def stack() -> Iterator[FrameType]:
    """From the caller outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _line(frame: FrameType) -> str:
    return f"{module_of(frame)}:{frame.f_lineno} in {frame.f_code.co_name}"


@cache
def _app_packages() -> frozenset[str]:
    names = [app.name for app in apps.get_app_configs()] + [str(getattr(settings, "ROOT_URLCONF", ""))]
    return frozenset(name.partition(".")[0] for name in names)
