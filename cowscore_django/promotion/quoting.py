"""A value inside a sentence."""

import json
from typing import Any

_LONGEST_QUOTE = 80


def quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
