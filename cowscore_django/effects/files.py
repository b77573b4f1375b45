"""Every Django storage gets an overlay: reads fall through to the real one; writes and deletes stay in the session."""

import io
import os
import pickle
import posixpath
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, Storage, storages
from django.db.models import FileField
from django.utils import timezone
from django.utils.module_loading import import_string

from cowscore_django import context
from cowscore_django.conf import config
from cowscore_django.context import Active
from cowscore_django.effects.hooks import Inside, divert_family
from cowscore_django.effects.overlay import Overlay, digest
from cowscore_django.effects.record import HELD, PICKLE, class_path, record, scratch
from cowscore_django.errors import Conflict, OverLimit


def install() -> None:
    methods: dict[str, Inside] = {"_save": _save, "_open": _open, "delete": _delete, "exists": _exists}
    methods |= {"save": partial(_public, "_save", _save), "open": partial(_public, "_open", _open)}
    methods |= {"listdir": _listdir, "path": _path, "size": partial(_about, lambda entry: len(entry["content"]))}
    for moment in ("accessed", "created", "modified"):
        methods[f"get_{moment}_time"] = partial(_about, lambda entry: entry["at"])
    divert_family(Storage, methods)


class _View:
    """One storage as a session sees it."""

    def __init__(self, active: Active, storage: Any) -> None:
        self.active, self.storage = active, storage
        self.overlay = Overlay.of(active, "file")
        space, self.root = _place(storage)
        self.space = digest(space)
        self.shelf = self.overlay.shelf(self.space)

    def key(self, name: str) -> str:
        return posixpath.normpath(posixpath.join("/", self.root, str(name).replace(os.sep, "/")))

    def own(self, name: str) -> dict[str, Any] | None:
        kept = self.shelf.get(self.key(name))
        return pickle.loads(kept.payload) if kept else None

    def file(self, name: str) -> dict[str, Any] | None:
        entry = self.own(name)
        if entry and entry["content"] is None:
            raise FileNotFoundError(f"No such file: {name}")
        return entry

    def put(self, name: str, content: bytes | None, content_type: str | None = None) -> None:
        """Putting None deletes."""
        real = _real(type(self.storage).exists, self.storage, name)  # also refuses a name outside the storage
        with self.overlay.lock:
            kept, earlier = self.shelf.get(self.key(name)), self.own(name)
            # Whether the release may find a file of this name. If not, that file is production's and is left alone.
            if kept and kept.draft and earlier:
                replaces = earlier["replaces"]
            else:
                replaces = real or bool(earlier and earlier["content"] is not None)
            entry = {"name": str(name), "content": content, "content_type": content_type, "at": timezone.now()}
            payload = pickle.dumps(entry | {"replaces": replaces, "storage": _recipe(self.storage)}, PICKLE)
            action, size = ("delete", None) if content is None else ("save", len(content))
            effect = record(self.active, "file", HELD, f"{action} {name}", action=action, name=name, size=size)
            self.overlay.put(self.space, self.key(name), payload, effect)


class _Draft(io.BytesIO):
    """A file opened for writing."""

    def __init__(self, view: _View, name: str, content: bytes) -> None:
        super().__init__(content)
        self.view, self.name = view, name

    def flush(self) -> None:
        if not self.closed:
            self.view.put(self.name, self.getvalue())

    def close(self) -> None:
        try:
            self.flush()
        finally:
            super().close()


def _real(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with context.outside():
        return method(*args, **kwargs)


def _public(
    private: str, inside: Inside, active: Active, method: Any, storage: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """A few storages do their work in `save` and `open` themselves."""
    if hasattr(storage, private):
        return method(storage, *args, **kwargs)
    return inside(active, method, storage, *args, **kwargs)


def _save(active: Active, save: object, storage: Any, /, name: str, content: Any, *_: Any, **__: Any) -> str:
    data, most = bytearray(), config().limits.megabytes
    for chunk in (content if hasattr(content, "chunks") else File(content)).chunks():
        data += chunk.encode() if isinstance(chunk, str) else chunk
        if len(data) > most * 2**20:
            raise OverLimit(f"{name} is larger than the {most:g} megabytes that a session may keep (LIMITS).")
    _View(active, storage).put(name, bytes(data), getattr(content, "content_type", None))
    return str(name).replace("\\", "/")


def _open(active: Active, open_real: Callable[..., Any], storage: Any, /, name: str, mode: str = "rb") -> Any:
    view = _View(active, storage)
    if not set(mode) & set("wax+"):
        if entry := view.file(name):
            return ContentFile(entry["content"] if "b" in mode else entry["content"].decode(), name)
        return _real(open_real, storage, name, mode)
    if "x" in mode and storage.exists(name):
        raise FileExistsError(f"File exists: {name}")
    content = b""
    if "r" in mode or ("a" in mode and storage.exists(name)):
        with storage.open(name, "rb") as before:
            content = before.read()
    draft = _Draft(view, name, content)
    draft.flush()
    draft.seek(0, os.SEEK_END if "a" in mode else os.SEEK_SET)
    return File(draft if "b" in mode else io.TextIOWrapper(draft, encoding="utf-8"), name)


def _delete(active: Active, delete: object, storage: Any, /, name: str) -> None:
    if not name:
        raise ValueError("The name must be given to delete().")
    if storage.exists(name):
        _View(active, storage).put(name, None)


def _exists(active: Active, exists: Callable[..., Any], storage: Any, /, name: str) -> Any:
    entry = _View(active, storage).own(name)
    return entry["content"] is not None if entry else _real(exists, storage, name)


def _about(answer: Callable[[Any], Any], active: Active, ask: Callable[..., Any], storage: Any, /, name: str) -> Any:
    entry = _View(active, storage).file(name)
    return answer(entry) if entry else _real(ask, storage, name)


def _listdir(active: Active, listdir: Callable[..., Any], storage: Any, /, path: str) -> tuple[list[str], list[str]]:
    view = _View(active, storage)
    prefix = view.key(path).rstrip("/") + "/"
    own = {key[len(prefix) :]: kept for key, kept in list(view.shelf.items()) if key.startswith(prefix)}
    present = {name for name, kept in own.items() if pickle.loads(kept.payload)["content"] is not None}
    try:
        folders, files = _real(listdir, storage, path)
    except FileNotFoundError:
        if not own:
            raise
        folders, files = [], []
    folders = {*folders, *(name.partition("/")[0] for name in present if "/" in name)}
    return sorted(folders), sorted({*files} - own.keys() | {name for name in present if "/" not in name})


def _path(active: Active, path: Callable[..., Any], storage: Any, /, name: str) -> Any:
    """A copy on disk, for code such as an image library that reads by path. It goes when the attempt does."""
    real, view = _real(path, storage, name), _View(active, storage)
    if not (entry := view.own(name)):
        return real
    folder = scratch(active, "effects.files", partial(TemporaryDirectory, prefix="cowscore-"))
    copy = Path(folder.name, digest(view.key(name)), os.path.basename(real))
    copy.parent.mkdir(exist_ok=True)
    if entry["content"] is None:
        copy.unlink(missing_ok=True)
    else:
        copy.write_bytes(entry["content"])
    return str(copy)


def remove_copies(active: Active) -> None:
    if folder := active.scratch.pop("effects.files", None):
        folder.cleanup()


def _place(storage: Any) -> tuple[str, str]:
    """Where its files are. Two storages may reach the same ones."""
    location = str(getattr(storage, "location", ""))
    if isinstance(storage, FileSystemStorage):
        return "disk", location
    bucket = getattr(storage, "bucket_name", None) or getattr(storage, "azure_container", None)
    return str(bucket or class_path(storage)), location


def _recipe(storage: Any) -> dict[str, Any]:
    """How to find this storage again. By name where possible, so that its credentials stay in the settings."""
    for alias, options in settings.STORAGES.items():
        if import_string(options["BACKEND"]) is type(storage) and _place(storages[alias]) == _place(storage):
            return {"alias": alias}
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, FileField) and field.storage is storage:
                return {"model": model._meta.label, "field": field.name}
    args, kwargs = getattr(storage, "_constructor_args", ((), {}))
    with suppress(pickle.PicklingError, TypeError, AttributeError):
        return {"path": class_path(storage), "arguments": pickle.dumps((args, kwargs), PICKLE)}
    return {"path": class_path(storage), "arguments": pickle.dumps(((), {}), PICKLE)}


def _storage(recipe: dict[str, Any]) -> Any:
    if "alias" in recipe:
        return storages[recipe["alias"]]
    if "model" in recipe:
        return apps.get_model(recipe["model"])._meta.get_field(recipe["field"]).storage
    args, kwargs = pickle.loads(recipe["arguments"])
    return import_string(recipe["path"])(*args, **kwargs)


def obstacle(payload: bytes) -> str | None:
    entry = pickle.loads(payload)
    storage, name = _storage(entry["storage"]), entry["name"]
    if entry["replaces"] or entry["content"] is None or not storage.exists(name):
        return None
    with storage.open(name, "rb") as found:
        same = found.read() == entry["content"]
    return None if same else f"The session saved the file {name}, and production has since saved another of that name."


def release(payload: bytes) -> None:
    if problem := obstacle(payload):
        raise Conflict(problem)
    entry = pickle.loads(payload)
    storage, name = _storage(entry["storage"]), entry["name"]
    if entry["content"] is None and not entry["replaces"]:
        return  # saved and deleted in one operation
    if storage.exists(name):
        storage.delete(name)
    if entry["content"] is not None:
        content: Any = ContentFile(entry["content"], name)
        content.content_type = entry["content_type"]
        getattr(storage, "_save", storage.save)(name, content)  # under this very name: promoted rows refer to it
