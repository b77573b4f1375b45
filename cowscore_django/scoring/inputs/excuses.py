"""The rules under which a difference does not count. docs/scores.md describes them; RULES_OFF takes their names."""

from cowscore_django.equality.spelling import EMPTY_TEXT, LINE_ENDINGS, ROUNDING

NOW = "now"
SAME_OFFSET = "same-offset"
ACTING_USER = "acting-user"
GENERATED = "generated"
NEXT_NUMBER = "next-number"
FROM_KEY = "from-key"
COPIED_COLUMN = "copied-column"
PASSWORD = "password"
ENCRYPTED = "encrypted"
SEARCH_INDEX = "search-index"
FILE_SUFFIX = "file-suffix"
TREE_POSITION = "tree-position"
SAME_STEP = "same-step"
OTHER_KEYS = "other-keys"
ALREADY_DONE = "already-done"
NOISE = "noise"
RERUN = "rerun"
# These follow from the settings, the task or the pairing of new rows, so they cannot be switched off.
NEW_KEY = "new-key"
COMPARE = "compare"
IGNORED = "ignored"
CHECKED = "left-to-checks"
SUPERSEDED = "superseded"  # of a product's preset, which is switched off by its own name

EVIDENCE = {
    NOW: "Each side wrote the time or the day of its own request.",
    SAME_OFFSET: "Each side wrote a time as far from its own request, and neither request gave it.",
    ACTING_USER: "Each side wrote its own user, whom the request did not name.",
    GENERATED: "The host made the value up on both sides, and neither request gave it.",
    NEXT_NUMBER: "The host gave each new row the next number, and neither request gave it.",
    FROM_KEY: "The values differ only where they spell out the key of a new row.",
    COPIED_COLUMN: "It repeats a column that is not compared.",
    PASSWORD: "Hashes are salted, so only that a password was set can be compared.",
    ENCRYPTED: "The field reads both as the same value.",
    SEARCH_INDEX: "It is a search index of other columns, which are compared.",
    FILE_SUFFIX: "The storage added a suffix to keep the file's name unique.",
    TREE_POSITION: "Both rows are under the same parent in the tree.",
    SAME_STEP: "Both moved it by the same amount, from different starts, and neither request gave the result.",
    OTHER_KEYS: "Production has changed other keys of the document since the reference was recorded.",
    ALREADY_DONE: "Production had already done this, or deleted the row.",
    NOISE: "It also differs between two runs of the reference on the same data.",
    RERUN: "It differs from the recording, but not when the reference and the attempt are run on the same data.",
    NEW_KEY: "Both refer to new rows that correspond.",
    COMPARE: "COMPARATORS or the task's `compare` accepts it.",
    IGNORED: "The two wrote this differently, but it is bookkeeping or is ignored.",
    CHECKED: "The task has only `checks` to say what may change.",
    SUPERSEDED: "The session saved a later revision of the same object, and that one is compared.",
    LINE_ENDINGS: "Only the line endings differ.",
    EMPTY_TEXT: "One side has NULL and the other empty text.",
    ROUNDING: "The numbers differ only by a float's rounding.",
}
_OF_EXPECTATIONS = ("entered-where", "left-where", "deleted-outside", "met-outside", "sibling-key", "moved-link")
OPTIONAL = (
    *(rule for rule in EVIDENCE if rule not in (NEW_KEY, COMPARE, IGNORED, CHECKED, SUPERSEDED)),
    *_OF_EXPECTATIONS,
)


def excuse(model: str, field: str, rule: str, example: str = "") -> dict[str, str]:
    """One entry of a score's `excused`. `field` is empty for whole rows."""
    return {"model": model, "field": field, "rule": rule, "evidence": f"{EVIDENCE[rule]} {example}".strip()}
