"""After a re-run, the effects that go out are the re-run's. They take the place of those that the session held."""

from collections.abc import Mapping
from itertools import count, zip_longest

from cowscore_django.context import EffectDraft
from cowscore_django.effects import HELD, RELEASED
from cowscore_django.models import Effect
from cowscore_django.promotion.work import Work


def store(work: Work, by_number: Mapping[int, list[EffectDraft]]) -> None:
    """The session's version of an effect stays in its detail, as "approved", where it was different."""
    for number, drafts in by_number.items():
        step = work.steps[number]
        old = [effect for effect in step.effects if effect.state == HELD]
        new = [draft for draft in drafts if draft.state in (HELD, RELEASED)]
        positions = count(max((effect.position for effect in step.effects), default=0) + 1)
        for kind in dict.fromkeys([*(e.kind for e in old), *(e.kind for e in new)]):
            for effect, draft in zip_longest((e for e in old if e.kind == kind), (e for e in new if e.kind == kind)):
                if draft is None:
                    detail = effect.detail | {"reason": "The request no longer did this when it was promoted."}
                    Effect.objects.filter(pk=effect.pk).update(state="dropped", detail=detail, key="", payload=None)
                elif effect is None:
                    place = {"session": work.session, "operation": step.operation, "position": next(positions)}
                    Effect.objects.create(**vars(draft) | {"detail": draft.detail | {"approved": None}}, **place)
                else:
                    same = (effect.summary, effect.detail) == (draft.summary, draft.detail)
                    was = {} if same else {"approved": {"summary": effect.summary, "detail": effect.detail}}
                    Effect.objects.filter(pk=effect.pk).update(**vars(draft) | {"detail": draft.detail | was})
