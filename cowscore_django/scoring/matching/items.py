"""The units that a score counts: something that was asked for, or something that was done unasked."""

from dataclasses import dataclass, field
from typing import Literal

from cowscore_django.rows.changes import Action, Values
from cowscore_django.scoring.inputs.goal import Check, Expectation
from cowscore_django.scoring.inputs.outcome import Row, Version
from cowscore_django.scoring.inputs.rules import Layout

State = Literal["wrong", "missing", "extra", "matched"]
STATES: tuple[State, ...] = ("wrong", "missing", "extra", "matched")


@dataclass(eq=False, slots=True)
class Item:
    role: Literal["required", "optional", "unasked"]
    layout: Layout
    action: Action
    key: Values = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)  # the agent's
    # After which operation it had what similarity. None: it was absent. Operation 0 is the start.
    history: list[tuple[int, float | None]] = field(default_factory=list)
    marks: dict[str, float] = field(default_factory=dict)  # the similarity of each telling column, in the end
    helped: set[int] = field(default_factory=set)  # operations that brought it closer
    blamed: set[int] = field(default_factory=set)  # operations whose mistake lasted

    wanted: Version | None = None  # the reference's row
    partings: dict[str, list[str | int]] = field(default_factory=dict)  # where in a wrong document the fault is
    expectation: Expectation | None = None
    checks: tuple[Check, ...] = ()
    name: str = ""

    @property
    def similarity(self) -> float | None:
        return self.history[-1][1] if self.history else None

    @property
    def state(self) -> State | None:
        if self.similarity is None:
            return "missing" if self.role == "required" else None
        return "extra" if self.role == "unasked" else "matched" if self.similarity == 1 else "wrong"

    @property
    def last_operation(self) -> int | None:
        return (self.history[-1][0] or None) if self.history else None

    @property
    def operation(self) -> int | None:
        """The operation to look at first."""
        return min(self.blamed) if self.blamed else None if self.similarity is None else self.last_operation

    def blame_loss(self) -> None:
        """If it was there once and is missing now, the operation that took it away is at fault."""
        if self.state == "missing" and self.helped:
            last = max(number for number, similarity in self.history if similarity is not None)
            self.blamed = {next(number for number, _ in self.history if number > last)}


def mean(marks: list[float]) -> float:
    return sum(marks) / len(marks) if marks else 1.0
