"""The base of every adapter, ours and a host's. docs/adapters.md is its manual."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from cowscore_django import context, hooks
from cowscore_django.context import Active
from cowscore_django.effects import overlay
from cowscore_django.effects.record import HELD, record
from cowscore_django.errors import BadRequest

# A payload starts with the name of the adapter that can release it. Those of stored format 1 have none, and nor do
# those that the cache and file adapters read back themselves: they are found by their kind.
_TAG = b"cowscore:"


class Adapter:
    """Understands one channel out of the process, and keeps a session's use of it inside the session."""

    kind: ClassVar[str]  # of its effects, in 20 characters at most
    name: ClassVar[str]  # stored with what it holds; by default the class's dotted path

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls):
            cls.name = f"{cls.__module__}.{cls.__qualname__}"

    # To override

    def install(self) -> None:
        """Called once in each process: `divert` the calls that would reach the channel."""
        raise NotImplementedError

    def release(self, payload: bytes) -> None:
        """On promotion, do for real what `hold` kept. If this raises, the effect waits and is tried again."""
        raise NotImplementedError

    def obstacle(self, payload: bytes) -> str | None:
        """Why releasing this now would destroy something of production's. A sentence refuses the promotion."""
        return None

    def content(self, payload: bytes) -> dict[str, Any] | None:
        """All that would go out, as JSON, for a re-run to compare. It is never shown. None compares the detail."""
        return None

    def after_view(self) -> None:
        """Called inside each operation, once its view and its background tasks have run."""

    def risks(self) -> Iterable[str]:
        """For `cowscore doctor`: a sentence, with its remedy, for each thing here that the adapter cannot contain."""
        return ()

    # To call

    def on_import(self, module: str, then: Callable[[Any], None]) -> None:
        """Call `then(module)` once the host has imported it, so that a site without the library pays nothing."""
        hooks.on_import(module, then)

    def divert(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        """In a session, a call of `owner.name` becomes `replacement(original, *args, **kwargs)`."""
        if not hasattr(owner, name):
            raise AttributeError(f"{self.name} cannot divert {name!r}: {owner!r} has no such attribute.")
        hooks.divert(owner, name, lambda active, /, *args, **kwargs: replacement(*args, **kwargs))

    def hold(self, summary: str, payload: bytes, /, **detail: Any) -> None:
        """Keep `payload` for `release`. The reviewer sees `summary` and `detail`, with their secrets masked."""
        record(self._operation(), self.kind, HELD, summary, **detail).payload = self._tagged(payload)

    def record(self, state: str, summary: str, /, **detail: Any) -> None:
        """List an effect that will never be released: "blocked", "dropped", "private", or "sent" if it went out."""
        if state not in ("blocked", "dropped", "private", "sent"):
            raise ValueError(f'The state is "blocked", "dropped", "private" or "sent", not {state!r}.')
        record(self._operation(), self.kind, state, summary, **detail)

    def held(self) -> list[bytes]:
        """What this adapter has held in this session, oldest first, so that the session can see its own writes."""
        tag = self._tagged(b"")
        return [each[len(tag) :] for each in overlay.held(self._operation(), self.kind) if each.startswith(tag)]

    def real(self) -> AbstractContextManager[None]:
        """In this block there is no session: calls reach the real service, and the gate lets them pass."""
        return context.outside()

    def _tagged(self, payload: bytes) -> bytes:
        return _TAG + self.name.encode() + b"\n" + payload

    def _operation(self) -> Active:
        if active := context.current():
            return active
        raise BadRequest(f"{self.name} can keep effects only inside a session's operation.")


def untagged(payload: bytes) -> tuple[str | None, bytes]:
    """The name of the adapter that a payload is for, if it has one, and the adapter's own bytes."""
    if not payload.startswith(_TAG):
        return None, payload
    name, _, rest = payload[len(_TAG) :].partition(b"\n")
    return name.decode(), rest
