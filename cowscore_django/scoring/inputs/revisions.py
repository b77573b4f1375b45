"""Tables to which a product adds a copy of an object each time it is saved. Only an object's last copy is scored."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from cowscore_django.equality.variations import as_object
from cowscore_django.rows.changes import Values


class Revisions:
    """`rules` are `ProductRules.revisions`."""

    def __init__(self, rules: Sequence[Mapping[str, Any]]) -> None:
        self._rules = {rule["table"]: rule for rule in rules}

    def subject(self, table: str, values: Values) -> Hashable:
        """What the row is a copy of. None if it is no revision, or one that a later one does not replace."""
        rule = self._rules.get(table)
        if rule is None or values.get(rule["unless"]) is not None:
            return None
        return table, *(values.get(name) for name in rule["of"])

    def without_state(self, table: str, values: Values) -> Values:
        """Less the copy's keys that only tell how the object stood before it was saved."""
        rule = self._rules.get(table)
        if rule is None or (copy := as_object(values.get(rule["column"]))) is None:
            return values
        kept = {key: value for key, value in copy.items() if key not in rule["state"]}
        return values | {rule["column"]: json.dumps(kept, ensure_ascii=False)}
