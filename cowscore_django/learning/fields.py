"""The fields that requests have set and tasks have asked for, which are never proposed."""

from collections.abc import Iterator
from typing import Any

from cowscore_django.host.models import all_models, fields_by_column, model_for_label, model_of, table_name
from cowscore_django.learning.requests import Request
from cowscore_django.models import Task
from cowscore_django.promotion.intent import Intent
from cowscore_django.rows.tables import Table
from cowscore_django.suites import entries


class Fields:
    def __init__(self) -> None:
        self._set: dict[tuple[str, str], str] = {}  # by table and column: who sets it, as a clause
        self.expected: dict[str, str] = {}  # by model's label, likewise

    def see(self, request: Request) -> None:
        seen, intent = set(), Intent(request.operation)
        for write in request.writes:
            shape = write.table.name, frozenset(write.change.after)
            if write.change.action != "delete" and shape not in seen:  # a bulk write repeats one shape
                seen.add(shape)
                by_code = not request.operation.method
                for name in intent.chosen(write.table, write.change) if by_code else request.named_columns(write):
                    self._set.setdefault((write.table.name, name), f"{request.route} sets it")

    def see_task(self, task: Task) -> None:
        for entry in task.definition.get("expect", []):
            if model := model_for_label(entry[entries.verb_of(entry)]):
                reason = f'the task "{task.slug}" expects it'
                self.expected.setdefault(model._meta.label, reason)
                names = {lookup.partition("__")[0] for lookup in entries.wanted_of(entry) or {}}
                for field in (field for field in model._meta.concrete_fields if {field.name, field.attname} & names):
                    self._set.setdefault((table_name(field.model), str(field.column)), reason)

    def objection(self, table: Table, column: str) -> str:
        return self._set.get((table.name, column), "")

    def with_heirs(self, table: Table, column: str) -> Iterator[str]:
        """Selectors for the column, and for the same field in each model that has it from the same abstract base."""
        if (declared := fields_by_column(model_of(table)).get(column)) is None:
            yield selector_of(table, column)
            return
        namesakes: list[Any] = [f for m in all_models() for f in m._meta.local_fields if f.name == declared.name]
        # Django copies an abstract base's field into each heir, with the number that it was created under.
        heirs = [field for field in namesakes if field.creation_counter == declared.creation_counter]
        free = [field for field in heirs if (table_name(field.model), field.column) not in self._set]
        if len(free) == len(namesakes) > 1:
            yield f"*.{declared.name}"
        else:
            yield from (f"{field.model._meta.label}.{field.name}" for field in free)


def selector_of(table: Table, column: str) -> str:
    return f"{table.label}.{table.column(column).field or column}"
