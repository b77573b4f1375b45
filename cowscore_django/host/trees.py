"""The columns in which django-mptt and django-treebeard keep a tree's shape. Neither package is imported."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from cowscore_django.host.models import model_of
from cowscore_django.rows.tables import Table

Encoding = Literal["nested sets", "materialized path", "adjacency list", "ltree"]

# For each of treebeard's base classes: its encoding, and the field for each role.
_TREEBEARD: dict[str, tuple[Encoding, dict[str, str]]] = {
    "NS_Node": ("nested sets", {"tree": "tree_id", "left": "lft", "right": "rgt", "depth": "depth"}),
    "MP_Node": ("materialized path", {"path": "path", "depth": "depth", "children": "numchild"}),
    "AL_Node": ("adjacency list", {"position": "sib_order", "parent": "parent"}),
    "LT_Node": ("ltree", {"path": "path"}),
}


@dataclass(frozen=True)
class Tree:
    encoding: Encoding
    columns: Mapping[str, str]  # by role: {"left": "lft"}. Only some encodings have a "parent"
    sorted: bool  # the package keeps siblings, and roots, in the order of some fields
    root_depth: int = 1
    step: int = 0  # the characters that each level adds to a materialized path


def tree_columns(table: Table) -> frozenset[str]:
    """The columns that the package maintains, which the parent key is not. Empty if the table holds no such tree."""
    tree = tree_of(table)
    return frozenset(column for role, column in tree.columns.items() if role != "parent") if tree else frozenset()


def tree_of(table: Table) -> Tree | None:
    tree = _declared_by(model_of(table))
    return tree if tree and table.by_name.keys() >= set(tree.columns.values()) else None


@cache
def _declared_by(model: Any) -> Tree | None:
    if options := getattr(model, "_mptt_meta", None):
        fields = {"tree": options.tree_id_attr, "left": options.left_attr, "right": options.right_attr}
        columns = _columns(model, fields | {"depth": options.level_attr, "parent": options.parent_attr})
        return Tree("nested sets", columns, bool(options.order_insertion_by), root_depth=0) if columns else None
    for base in model.__mro__ if model else ():
        if base.__module__.startswith("treebeard.") and base.__name__ in _TREEBEARD:
            encoding, fields = _TREEBEARD[base.__name__]
            if columns := _columns(model, fields):
                return Tree(encoding, columns, bool(model.node_order_by), step=getattr(model, "steplen", 0))
    return None


def _columns(model: Any, fields: Mapping[str, str]) -> dict[str, str]:
    """Empty unless the model's own table has them all: a child model leaves them in its parent's."""
    local = {field.name: field.column for field in model._meta.local_fields}
    return {role: local[name] for role, name in fields.items()} if local.keys() >= set(fields.values()) else {}
