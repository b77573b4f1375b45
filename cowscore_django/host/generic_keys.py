"""Generic foreign keys: a pair of columns that holds a content type and an object's id."""

from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Q, QuerySet

from cowscore_django.host.models import Model, model_of, proxies_of, table_name
from cowscore_django.rows.tables import Table

_CONTENT_TYPES = "django_content_type"
_OBJECT_COLUMNS = ("object_id", "object_pk")


@dataclass(frozen=True)
class GenericChildren:
    """Where the rows of one GenericRelation are stored."""

    table: str
    object_column: str
    type_column: str
    content_type: str  # the id that `type_column` holds for the parent's model


def generic_key_fields(field: Any) -> tuple[Any, Any] | None:
    """For a GenericForeignKey, its content type's field and its object id's field. None for any other field."""
    if not hasattr(field, "ct_field"):
        return None
    return field.model._meta.get_field(field.ct_field), field.model._meta.get_field(field.fk_field)


def generic_keys(table: Table) -> dict[str, str]:
    """
    Map each object id's column to its content type's column.

    Many models have the two columns and no GenericForeignKey, the admin's LogEntry among them. Those are found by
    their usual names.
    """
    types = [column.name for column in table.columns if column.references and column.references[0] == _CONTENT_TYPES]
    found = {name: types[0] for name in _OBJECT_COLUMNS if types and name in table.by_name}
    for name in table.by_name:
        for suffix in filter(name.endswith, _OBJECT_COLUMNS):
            partner = table.by_name.get(f"{name.removesuffix(suffix)}content_type_id")
            if partner and (partner.name in types or not partner.references):
                found[name] = partner.name
    model = model_of(table)
    for type_field, id_field in filter(None, map(generic_key_fields, model._meta.private_fields if model else ())):
        if type_field.column in table.by_name and id_field.column in table.by_name:
            found[id_field.column] = type_field.column
    return found


def content_type_target(content_type: str | None) -> tuple[str, str] | None:
    """The table and key column that a content type's id stands for. None if there is no such model."""
    if not (content_type and content_type.isdecimal() and apps.is_installed("django.contrib.contenttypes")):
        return None
    try:
        model = _content_types().get_for_id(int(content_type)).model_class()
    except ObjectDoesNotExist:
        return None
    return (table_name(model), model._meta.pk.column) if model and model._meta.pk.column else None


def content_types_of(model: Model) -> QuerySet[Any]:
    """The content types that can stand for a row of the model: its parents' and children's as well as its own."""
    own = model._meta.concrete_model or model
    family = Q()
    for other in apps.get_models():
        if issubclass(other, own) or issubclass(own, other):
            family |= Q(app_label=other._meta.app_label, model=other._meta.model_name)
    return QuerySet(_content_types().model).filter(family)


def generic_children(table: Table) -> list[GenericChildren]:
    """
    The GenericRelations of the table's model, whose rows Django deletes along with their parent.

    A generic foreign key without one is left out: it belongs to a log, say, whose rows outlive what they describe.
    """
    if (model := model_of(table)) is None:
        return []
    found = []
    for owner in (model, *proxies_of(model)):
        relations: list[Any] = [each for each in owner._meta.private_fields if hasattr(each, "object_id_field_name")]
        for relation in relations:
            meta = relation.related_model._meta
            object_field = meta.get_field(relation.object_id_field_name)
            type_field = meta.get_field(relation.content_type_field_name)
            content_type = _content_types().get_for_model(owner, relation.for_concrete_model)
            where = table_name(object_field.model), object_field.column, type_field.column
            found.append(GenericChildren(*where, str(content_type.pk)))
    return list(dict.fromkeys(found))


def _content_types() -> Any:
    """The manager. The model is not imported, because a host need not install its app."""
    return apps.get_model("contenttypes", "ContentType").objects
