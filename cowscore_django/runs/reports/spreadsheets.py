"""Keep text from running as a formula when a CSV export is opened."""

import re

# Also after ";": where that is the list separator, a spreadsheet starts a new cell there.
_FORMULA = re.compile(r"""(^|;)(?=[\t\r]|[\s"\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def inert(text: str) -> str:
    """Put an apostrophe before text that starts like a formula. CSV quoting does not stop it from running."""
    return _FORMULA.sub(r"\1'", text)
