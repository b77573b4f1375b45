"""What a model says about its table that the table itself does not. Stored, so that a score outlives the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256


@dataclass(frozen=True)
class Traits:
    """Every name in here is a column's."""

    noun: str = ""  # "issue"
    automatic: Sequence[str] = ()  # auto_now and auto_now_add
    computed: Sequence[str] = ()  # the default is a function
    random: Mapping[str, int] = field(default_factory=dict)  # random defaults, with their length; 0 if it varies
    clocks: Mapping[str, float] = field(default_factory=dict)  # the default is now, plus so many seconds
    defaults: Mapping[str, str] = field(default_factory=dict)  # constant ones, as PostgreSQL's text
    choices: Sequence[str] = ()
    locked: Sequence[str] = ()  # not editable: the host fills them in
    users: Sequence[str] = ()  # they hold a user's key
    cascades: Sequence[str] = ()  # foreign keys whose row goes when the other does
    files: Sequence[str] = ()
    secret: Sequence[str] = ()
    placeholders: Sequence[str] = ()  # not columns: `row_digest` of this session's new rows that mean the same as none
    generic: Mapping[str, str] = field(default_factory=dict)  # a generic foreign key's object id, to its content type
    content_types: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by id: the table and its key
    paths: Mapping[str, int] = field(default_factory=dict)  # a tree's materialised path, to the length of one step
    # For a field that reads its column in its own way, as an encrypted one does: by each text's `digest`, a
    # keyed hash of what it reads as.
    plain: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def plain_of(self, column: str, text: str | None) -> str | None:
        return self.plain[column].get(digest(text)) if text and column in self.plain else None


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
