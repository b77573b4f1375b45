"""Relations whose links are rows of another table: many-to-many, reverse and generic ones."""

from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import OuterRef, Q
from django.db.models.functions import Cast

from cowscore_django.host.generic_keys import content_types_of, generic_key_fields
from cowscore_django.host.models import Model
from cowscore_django.suites.problems import Mistake


@dataclass(frozen=True)
class ToManyRelation:
    """For `Issue.labels`, an issue is the owner, and each row of the through model is a link."""

    link: Model
    back: Any  # the link's field that points at the owner
    owner: Any  # the owner's field that it points at
    onward: Any = None  # many-to-many: the link's field that points at the other side
    type_field: Any = None  # generic: the link's field that says what the owner is
    symmetrical: bool = False

    def of_outer(self, model: Model, prefix: str = "") -> Q:
        """In a subquery, match the links of the outer query's row. `prefix` leads from that row to the owner."""
        owner = OuterRef(prefix + self.owner.name)
        if not self.type_field:
            return Q(**{self.back.attname: owner})
        return Q(**{self.back.attname: Cast(owner, self.back)}) & self.of_type(model)

    def of_type(self, model: Model) -> Q:
        if not self.type_field:
            return Q()
        return Q(**{f"{self.type_field.name}__in": content_types_of(model).values("pk")})


def relation_of(field: Any) -> ToManyRelation | None:
    """None for a field that is a column of the row itself."""
    if not field.is_relation or isinstance(field, models.ForeignKey):
        return None
    if not field.related_model:
        raise Mistake(f'"{field.name}" is a generic foreign key. Name "{field.ct_field}" and "{field.fk_field}".')
    if field.many_to_one:  # it leads to one row, so Django's own join will do
        return None
    steps = [step for step in field.path_infos if not _joins_a_parent(step.join_field)] or field.path_infos
    link = steps[0].to_opts.model
    onward = steps[-1].join_field if field.many_to_many and len(steps) > 1 else None
    unknown = Mistake(f'"{field.name}" is a kind of relation that tasks cannot follow. Name {link._meta.label} itself.')
    if onward and not isinstance(onward, models.ForeignKey):
        raise unknown
    back = getattr(steps[0].join_field, "field", None)
    if isinstance(back, models.ForeignKey):
        return ToManyRelation(
            link, back, back.target_field, onward, None, getattr(field.remote_field, "symmetrical", False)
        )
    for type_field, id_field in filter(None, map(generic_key_fields, link._meta.private_fields)):
        if getattr(field, "object_id_field_name", id_field.name) == id_field.name:
            return ToManyRelation(link, id_field, field.model._meta.pk, onward, type_field)
    raise unknown


def _joins_a_parent(join: Any) -> bool:
    return bool(getattr(join, "parent_link", False) or getattr(join.remote_field, "parent_link", False))
