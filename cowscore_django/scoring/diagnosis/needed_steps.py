"""Find the steps that leave nothing in the outcome, and that the task still cannot be done without."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from cowscore_django.protocols.messages import leaves
from cowscore_django.scoring.inputs.attempt import MASK, Step
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.matching.comparison import OutcomeComparison

_SESSION_TABLE = "django_session"
_SHORTEST_CODE = 8


def counterparts(agent: Outcome, reference: Outcome) -> dict[int, Step]:
    """
    Map the agent's operations to the reference's that play the same part, each at most once.

    The name is not enough: a PATCH that is later corrected must not pass for the reference's PATCH that lasts. So
    both must also change the same columns, with the same fate.
    """
    waiting: dict[Hashable, list[Step]] = defaultdict(list)
    for step, part in reversed(list(_parts(reference))):
        waiting[part].append(step)
    return {step.number: waiting[part].pop() for step, part in _parts(agent) if waiting.get(part)}


def sent(step: Step) -> str:
    """The same for two requests with one name and the same fields, whichever rows they address."""
    return repr((step.exchange.name, step.exchange.fields))


def _parts(outcome: Outcome) -> Iterator[tuple[Step, Hashable]]:
    fates: dict[int, set[Hashable]] = defaultdict(set)
    for row in outcome.rows:
        last = row.versions[-1]
        for version in row.versions:
            step = version.step
            columns = [name for name, writer in version.writers.items() if writer is step]
            lasting = frozenset((name, last.values.get(name) == version.values.get(name)) for name in columns)
            removed_by = None if row.action else last.step.exchange.name
            fates[step.number].add((row.layout.name, version.action, row.action, removed_by, lasting))
    counted: Counter[Hashable] = Counter()
    for step in outcome.steps:
        exchange = step.exchange
        counted[exchange.fingerprint] += 1
        if not step.refused:
            answer = step.status, exchange.found_nothing, counted[exchange.fingerprint] > 1
            yield step, (exchange.name, answer, step.number in outcome.wrote, frozenset(fates[step.number]))


def preparations(comparison: OutcomeComparison) -> set[int]:
    """
    The operations that the journal itself shows to be needed, with or without a reference.

    A login always is. Any other must lead on to a write that changed something, perhaps through more such steps.
    """
    outcome = comparison.agent
    found = _consumed(comparison)
    onward: Step | None = None  # the next write, if that one came to something
    for step in reversed(outcome.steps):
        if step.refused or step.safe:
            continue
        if step.number in outcome.moved:
            onward = step
        elif _signs_in(step):
            found.add(step.number)
        elif step.number not in outcome.wrote and _leads_to(step, onward, comparison.passed):
            found.add(step.number)
            onward = onward and step
    return found


def _signs_in(step: Step) -> bool:
    """It sent a secret, and got a cookie or a token for it. Every form sends a CSRF token, so that is no secret."""
    exchange = step.exchange
    if exchange.is_edit or not any(value == MASK and "csrf" not in name for name, value in leaves(exchange.arguments)):
        return False
    return step.sets_cookie or any(value == MASK for _, value in leaves(step.response))


def _leads_to(step: Step, onward: Step | None, passed: bool) -> bool:
    exchange = step.exchange
    if not step.method or exchange.is_edit or exchange.redirected_unhandled:
        return False
    if onward and _corrects(onward, step):
        return False
    remembered = step.sets_cookie or any(change.table == _SESSION_TABLE for change in step.changes)
    if remembered and (onward or passed):
        return True
    if onward is None:
        return False
    if exchange.shows_page:  # a page that asks to confirm
        return True
    # A quote or a reservation: its answer has a code that the write then quotes.
    codes = (str(value).lower() for _, value in leaves(exchange.result) if isinstance(value, str) and value != MASK)
    return any(len(code) >= _SHORTEST_CODE and code in onward.text and code not in step.text for code in codes)


def _corrects(later: Step, step: Step) -> bool:
    """A form that is sent again has the same fields. A wizard's next step, or a confirmation, has others."""
    first, second = ({name for name, _ in leaves(each.exchange.arguments)} for each in (step, later))
    return str(step) == str(later) and first == second


def _consumed(comparison: OutcomeComparison) -> set[int]:
    """
    The operations whose rows a later one used up, as a checkout turns a basket's lines into an order's. That one must
    be another kind of request, and must do some of the task in another table. Otherwise it only took back a mistake.
    """
    worked_on: dict[int, set[str]] = defaultdict(set)
    for item in comparison.items:
        for number in item.helped | item.blamed if item.role != "unasked" else ():
            worked_on[number].add(item.layout.name)

    def used_up(row: Row, step: Step) -> bool:
        last = row.versions[-1].step
        if row.action or last.exchange.is_edit or last.exchange.name == step.exchange.name:
            return False
        return bool(worked_on[last.number] - {row.layout.name})

    outcome = comparison.agent
    idle = (step for step in outcome.steps if not worked_on[step.number])
    return {step.number for step in idle if any(used_up(row, step) for row in outcome.moved.get(step.number, ()))}
