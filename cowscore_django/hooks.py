"""
The one way to change other people's code. docs/architecture.md lists every patch.

Outside a session, a patch costs one context-variable read.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from inspect import getattr_static, iscoroutinefunction
from types import ModuleType
from typing import Any

from cowscore_django.context import Active, current, outside

Function = Callable[..., Any]
Inside = Function  # takes the `Active` operation, the original function, and then the call's own arguments
_MARK = "_cowscore_hook"

patched: set[str] = set()  # the dotted name of each class or module that has been patched so far


def patch(owner: Any, name: str, wrap: Callable[[Function], Function]) -> None:
    """Replace a class's method or property, or a module's function, with `wrap(original)`. Once is enough."""
    if _replace(owner, name, wrap):
        patched.add(_name_of(owner))


def divert(owner: Any, name: str, inside: Inside) -> None:
    """In a session, send calls of a method or function to `inside`. It is awaited if the original is."""
    patch(owner, name, _diversion(inside, object))


def call_outside(active: Active, original: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For `divert`: the call is made as if there were no session."""
    with outside():
        return original(*args, **kwargs)


def _replace(owner: Any, name: str, wrap: Callable[[Function], Function]) -> bool:
    found = getattr_static(owner, name, None)
    original = found.fget if isinstance(found, property) else getattr(owner, name, None)
    if isinstance(found, classmethod):
        original = found.__func__
    # `wraps` copies our mark to another library's wrapper too, so the mark points at the function that is ours.
    if not callable(original) or id(getattr(original, _MARK, None)) == id(original):
        return False
    hook: Any = wraps(original)(wrap(original))
    setattr(hook, _MARK, hook)
    if isinstance(found, property):
        hook = found.getter(hook)
    elif isinstance(found, staticmethod | classmethod):
        hook = type(found)(hook)
    elif name == "__new__":
        hook = staticmethod(hook)
    setattr(owner, name, hook)
    return True


def _diversion(inside: Inside, only: type) -> Callable[[Function], Function]:
    def wrap(original: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            active = current()
            if active is None or (only is not object and not (args and isinstance(args[0], only))):
                return original(*args, **kwargs)
            return inside(active, original, *args, **kwargs)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await call(*args, **kwargs)

        return call_async if iscoroutinefunction(original) else call

    return wrap


def _name_of(owner: Any) -> str:
    return owner.__name__ if isinstance(owner, ModuleType) else f"{owner.__module__}.{owner.__qualname__}"


def divert_family(base: type[Any], methods: Mapping[str, Inside]) -> None:
    """Divert methods on a base class and on every subclass, present or future.

    Each is hooked on the class that defines it, even a plain mixin, so that no method resolution changes.
    """

    def cover(cls: type[Any]) -> None:
        for owner in cls.__mro__[:-1]:
            for name in methods.keys() & vars(owner).keys():
                _replace(owner, name, _diversion(methods[name], only=base))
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
        patched.add(_name_of(base))


def on_import(name: str, then: Callable[[Any], None]) -> None:
    """Call `then(module)` now if the module is loaded, and otherwise when someone else loads it."""
    if name in sys.modules:
        then(sys.modules[name])
        return
    _finder.waiting.setdefault(name, []).append(then)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Another library's import hook may ask every finder in turn, ours included. Taking the name out while we
        # search ends that loop. It is thread-safe, because Python holds a lock for each module being imported.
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
    def __init__(self, real: Loader, then: list[Callable[[Any], None]]) -> None:
        self.real, self.then = real, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.real.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__:
            module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        for then in self.then:
            then(module)


_finder = _Finder()
