"""What has become of each of a session's effects."""

from dataclasses import dataclass

from cowscore_django import effects
from cowscore_django.models import Effect, Session
from cowscore_django.promotion import outbox
from cowscore_django.promotion.promote import UNDECIDED
from cowscore_django.promotion.work import WorkStep

# For each state that is final: the words for it, their colour, and a note.
_SETTLED = {
    effects.RELEASED: ("sent", "good", ""),
    effects.SENT: ("already done for real", "warn", ""),
    "blocked": ("blocked", "warn", "It is never sent, and the rows may record that as a failure."),
    "dropped": ("dropped, never sent", "quiet", ""),
    "undone": ("rejected, never sent", "quiet", ""),
    "ran": ("ran in the session", "quiet", ""),
}


@dataclass(frozen=True)
class EffectCard:
    effect: Effect
    number: int  # of its operation
    state: str
    tone: str
    note: str = ""
    in_outbox: bool = False
    stuck: bool = False  # it will not go unless someone retries it

    @property
    def bookkeeping(self) -> bool:
        """Whether it only keeps a cache fresh, or stayed inside the session."""
        effect = self.effect
        dropped_task = effect.kind == "task" and effect.state == "dropped"
        quiet = effect.kind == "cache" or effect.state in ("ran", "retried", "private") or dropped_task
        return quiet and not self.stuck


class EffectStates:
    def __init__(self, session: Session) -> None:
        self._status = session.status
        found = outbox.waiting(session).values_list("effect", "error", "sending")  # type: ignore[misc]
        self._outbox = {effect: (error, sending) for effect, error, sending in found}
        self._sending = any(sending for _, sending in self._outbox.values())

    def card(self, step: WorkStep, effect: Effect) -> EffectCard:
        if effect.pk in self._outbox:
            return self._in_outbox(step, effect, *self._outbox[effect.pk])
        if effect.state != effects.HELD:
            return EffectCard(effect, step.number, *_SETTLED.get(effect.state, (effect.state, "quiet", "")))
        if not step.pending:  # it left the outbox between our two queries
            return EffectCard(effect, step.number, *_SETTLED[effects.RELEASED])
        if self._status in (*UNDECIDED, Session.Status.OPEN):
            return EffectCard(effect, step.number, "to be sent", "info")
        return EffectCard(effect, step.number, "discarded, never sent", "quiet")

    def _in_outbox(self, step: WorkStep, effect: Effect, error: str, sending: bool) -> EffectCard:
        if sending:
            note = "Its server has not answered yet."
            return EffectCard(effect, step.number, "being sent", "info", note, in_outbox=True)
        if error:
            note = error.removeprefix(f"{effect} was not released: ")
            return EffectCard(effect, step.number, "failed", "bad", note, in_outbox=True, stuck=True)
        if self._sending:
            return EffectCard(effect, step.number, "waiting its turn", "info", in_outbox=True)
        note = "Sending was interrupted, perhaps after it had arrived."
        return EffectCard(effect, step.number, "not sent yet", "warn", note, in_outbox=True, stuck=True)
