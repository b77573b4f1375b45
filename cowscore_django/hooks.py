"""The three ways into other people's code. Outside a session, a hook costs one context-variable read."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from inspect import iscoroutinefunction
from types import FunctionType, ModuleType
from typing import Any

from cowscore_django.context import current

Inside = Callable[..., Any]  # (active, the original function, self, *its arguments)
_MARK = "_cowscore_hook"


def divert(owner: type[Any], name: str, inside: Inside, *, only: type = object) -> None:
    """In a session, send calls of a method on instances of `only` to `inside`. It is awaited if the method is."""
    original = vars(owner).get(name)
    if isinstance(original, property) and original.fget:
        setattr(owner, name, original.getter(_hook(original.fget, inside, only)))
    elif isinstance(original, FunctionType):
        setattr(owner, name, _hook(original, inside, only))


def _hook(original: Callable[..., Any], inside: Inside, only: type) -> Callable[..., Any]:
    # `wraps` copies the mark to whatever decorates a hook, so the mark names the hook itself.
    if id(getattr(original, _MARK, None)) == id(original):
        return original

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        active = current()
        if active is None or not isinstance(self, only):
            return original(self, *args, **kwargs)
        return inside(active, original, self, *args, **kwargs)

    async def call_async(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await call(self, *args, **kwargs)

    hook = wraps(original)(call_async if iscoroutinefunction(original) else call)
    setattr(hook, _MARK, hook)
    return hook


def divert_family(base: type[Any], methods: Mapping[str, Inside]) -> None:
    """Divert methods on a base class and on every subclass, present or future.

    Each is hooked on the class that defines it, even a plain mixin, so that no method resolution changes.
    """

    def cover(cls: type[Any]) -> None:
        for owner in cls.__mro__[:-1]:
            for name in methods.keys() & vars(owner).keys():
                divert(owner, name, methods[name], only=base)
        for subclass in cls.__subclasses__():
            cover(subclass)

    def on_subclass(cls: type[Any], /, **kwargs: Any) -> None:
        if earlier:
            earlier.__get__(None, cls)(**kwargs)
        else:
            super(base, cls).__init_subclass__(**kwargs)
        cover(cls)

    if _MARK not in vars(base):
        earlier = vars(base).get("__init_subclass__")
        setattr(base, _MARK, True)
        base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment]
        cover(base)


def on_import(name: str, then: Callable[[Any], None]) -> None:
    """Call `then(module)` now if the module is loaded, and otherwise when someone else loads it."""
    if name in sys.modules:
        then(sys.modules[name])
        return
    _finder.waiting[name] = then
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[Any], None]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Taken out meanwhile, because a tracer's import hook may ask every finder again. Python locks the name.
        then = self.waiting.pop(name, None)
        if then is None:
            return None
        try:
            for finder in sys.meta_path:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec and spec.loader:
                    spec.loader = _Loader(spec.loader, then)
                    return spec
            return None
        finally:
            self.waiting[name] = then


class _Loader(Loader):
    def __init__(self, real: Loader, then: Callable[[Any], None]) -> None:
        self.real, self.then = real, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.real.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__:
            module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        self.then(module)


_finder = _Finder()
