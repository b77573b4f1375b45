"""
Keep the trees of django-mptt and django-treebeard sound.

A node's numbers only mean something beside those of all the others, so rows that do not clash one by one can still
add up to a corrupt tree. The trees that a promotion touches are therefore checked whole, before and after it writes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from cowscore_django.database import execute, queries
from cowscore_django.driver import sql
from cowscore_django.host.names import row_name
from cowscore_django.host.trees import Tree, tree_columns, tree_of
from cowscore_django.live import rows as live
from cowscore_django.live.drift import current_rows
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.right_of_way import GiveWay
from cowscore_django.promotion.unique import UniqueCheck
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_SQL = queries(__file__)


def tree_checks(plan: Plan, today: Mapping[str, Table]) -> list["TreeCheck"]:
    """One for each table in which the plan adds, moves or removes a node."""
    checks = []
    for name, rows in plan.by_table().items():
        if (tree := tree_of(today[name])) and len(today[name].key) == 1:
            shape = set(tree.columns.values())
            if nodes := [row for row in rows if row.action != "update" or not shape.isdisjoint(row.after)]:
                checks.append(TreeCheck(plan, today[name], tree, nodes))
    return checks


class TreeCheck:
    def __init__(self, plan: Plan, table: Table, tree: Tree, nodes: list[NetRow]) -> None:
        self.plan, self.table, self.tree, self.nodes = plan, table, tree, nodes
        self._old_faults: set[str] = set()

    def before_writing(self) -> Iterator[Clash]:
        """At most one conflict: a single move in production renumbers many nodes."""
        existing = [row for row in self.nodes if row.action != "insert"]
        for row, now in zip(existing, current_rows(self.table, existing, "FOR NO KEY UPDATE OF t"), strict=True):
            seen = row.context | row.before
            if now and any(seen.get(name, now[name]) != now[name] for name in tree_columns(self.table)):
                yield self._clash(row, "has since added, moved or removed nodes around it")
                return
        if self.tree.encoding == "materialized path" and (displaced := self._path_taken()):
            yield self._clash(displaced, "has since put another node in its place")
            return
        self._renumber_new_trees()
        self.note_old_faults()

    def note_old_faults(self) -> None:
        self._old_faults = self._faults()

    def after_writing(self) -> Iterator[Clash]:
        """A node that was out of place already is not this promotion's doing."""
        if faults := self._faults() - self._old_faults:
            [key] = self.table.key
            ours = next((row for row in self.nodes if row.final_key[key] in faults), None)
            victim = "it" if ours else row_name(self.table, {key: min(faults)})
            yield self._clash(ours or self.nodes[0], f"has other nodes, among which {victim} would be out of place")

    def _clash(self, row: NetRow, why: str) -> Clash:
        return self.plan.clash("tree", row, f"cannot be copied without corrupting its tree: production {why}.")

    def _path_taken(self) -> NetRow | None:
        """The unique index would refuse it too, but could not say why."""
        path = self.tree.columns["path"]
        vacated = {row.before.get(path) for row in self.nodes}
        placed = [row for row in self.nodes if path in row.after and row.after[path] not in vacated]
        holders = live.find(self.table, [path], [[row.after[path]] for row in placed])
        return next((row for row, found in zip(placed, holders, strict=True) if found), None)

    def _renumber_new_trees(self) -> None:
        """A tree of new nodes alone takes the next free id, if production has taken its own. Not if ids are sorted."""
        column = self.tree.columns.get("tree")
        if column is None or self.tree.sorted or self.table.column(column).kind != "int":
            return
        new = [row for row in self.nodes if row.action == "insert"]
        in_use = {values.get(column) for row in self.nodes if row.action != "insert" for values in _states(row)}
        ids = {row.after[column] for row in new if row.after[self.tree.columns["depth"]] == str(self.tree.root_depth)}
        if not (ids := ids - in_use):
            return
        [(highest, taken)] = self._run("highest_tree", list(ids))
        highest = max(highest or 0, *(int(text or 0) for text in ids | in_use))
        fresh = {old: str(number) for number, old in enumerate(sorted(taken, key=int), highest + 1)}
        for row in new:
            if row.after[column] in fresh:
                self.plan.recompute(row, column, fresh[row.after[column]])

    def _faults(self) -> set[str]:
        trees = list({self._tree_of(values) for row in self.nodes for values in _states(row) if values})
        names = [self.tree.encoding.replace(" ", "_")]
        if self.tree.encoding == "nested sets" and "parent" in self.tree.columns:
            names.append("nested_sets_parents")
        return {key for name in names for (key,) in self._run(name, trees)}

    def _tree_of(self, node: Values) -> str | None:
        """What the queries find a node's tree by."""
        columns = self.tree.columns
        if "tree" in columns:
            return node.get(columns["tree"])
        if "path" not in columns:
            return node.get(columns["parent"]) or ""
        path = node.get(columns["path"]) or ""
        return path[: self.tree.step] if self.tree.step else path.partition(".")[0]

    def _run(self, name: str, trees: list[str | None]) -> list[tuple[Any, ...]]:
        table, columns = self.table, self.tree.columns
        references = table.column(columns.get("parent", "")).references
        query = sql.SQL(_SQL[name]).format(
            table=live.relation(table),
            key=sql.Identifier(*table.key),
            parent_key=sql.Identifier(references[1] if references else table.key[0]),
            tree_type=sql.SQL(table.column(columns.get("tree", "")).type),
            root_depth=self.tree.root_depth,
            step=self.tree.step,
            **{role: sql.Identifier(column) for role, column in columns.items()},
        )
        return execute(live.driver(), query, [trees]).fetchall()


def _states(row: NetRow) -> tuple[Values, Values]:
    """The row before and after. One of them is empty for an insert or a delete."""
    return row.context | row.before, row.context | row.after


class LastCheck(UniqueCheck):
    """A writer in flight may have read a tree's numbers, as it may have read the highest of a UNIQUE key."""

    def __init__(self, plan: Plan, today: Mapping[str, Table], trees: list[TreeCheck]) -> None:
        super().__init__(plan, today)
        self.trees = trees

    @property
    def tables(self) -> list[Table]:
        return [*super().tables, *(tree.table for tree in self.trees)]

    def conflicts(self) -> Iterator[Clash]:
        # The trees were sound a moment ago. The next attempt finds a new one another id, or names the conflict.
        if any(any(tree.after_writing()) for tree in self.trees):
            raise GiveWay("Production kept changing the same tree.")
        return super().conflicts()
