"""The ways in which an API spells a row's key."""

import base64
import re
from contextlib import suppress

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_URL = re.compile(r"(?:\w+://[^/\s]+)?/(?:[^\s?#]*/)?([^/\s?#]+)/?(?:[?#]\S*)?")
_BASE64 = re.compile(r"[\w+/-]{4,400}={0,2}", re.ASCII)
_GLOBAL_ID = re.compile(r"[A-Za-z]\w*:([\w-]+)", re.ASCII)


def key_in(text: str) -> str | None:
    """The key in a row's URL, or in a Relay global id: "7" for "/api/states/7/", and for "U3RhdGU6Nw=="."""
    if len(text) < 2000 and (url := _URL.fullmatch(text)):
        return url[1].removesuffix(".json")
    if _BASE64.fullmatch(text):
        with suppress(ValueError):
            if found := _GLOBAL_ID.fullmatch(base64.urlsafe_b64decode(text + "==").decode()):
                return found[1]
    return None
