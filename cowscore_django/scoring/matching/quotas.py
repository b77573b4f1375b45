"""Share new rows among the `create` expectations that they fit, so that as many as possible are met."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

_R = TypeVar("_R", bound=Hashable)


def share(fits: Mapping[_R, tuple[int, ...]], limits: Sequence[tuple[int, int]]) -> dict[_R, int]:
    """Which expectation each row counts for. Every minimum is served before any row goes beyond one."""
    # Rows that fit the same expectations are interchangeable, which keeps the search short however many there are.
    members: list[dict[tuple[int, ...], list[_R]]] = [{} for _ in limits]
    waiting = list(fits)
    for room in ([low for low, _ in limits], [high for _, high in limits]):
        room = [space - sum(map(len, held.values())) for space, held in zip(room, members, strict=True)]
        waiting = [row for row in waiting if not _place(row, fits[row], members, room)]
    return {row: index for index, held in enumerate(members) for rows in held.values() for row in rows}


def _place(row: _R, fit: tuple[int, ...], members: list[dict[tuple[int, ...], list[_R]]], room: list[int]) -> bool:
    """Find room for one row, moving others along if need be."""
    came_from: dict[int, tuple[int, tuple[int, ...]] | None] = dict.fromkeys(fit)
    queue = deque(fit)
    while queue:
        here = queue.popleft()
        if room[here] > 0:
            room[here] -= 1
            while move := came_from[here]:
                source, kind = move
                members[here].setdefault(kind, []).append(members[source][kind].pop())
                here = source
            members[here].setdefault(fit, []).append(row)
            return True
        for kind, rows in members[here].items():
            for other in kind:
                if rows and other not in came_from:
                    came_from[other] = here, kind
                    queue.append(other)
    return False
