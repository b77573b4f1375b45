"""Every Django storage gets an overlay: reads fall through to the real one; writes and deletes stay in the session."""

import io
import os
import pickle
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage

from cowscore_django.conf import config
from cowscore_django.context import Active
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.files.recipes import find, holds_static_files
from cowscore_django.effects.files.versions import is_one_of, is_start_of
from cowscore_django.effects.files.view import StorageView, real, take_back_copies, too_large
from cowscore_django.effects.record import text_or_hash
from cowscore_django.errors import Conflict
from cowscore_django.hooks import Inside, divert_family


class FileAdapter(Adapter):
    kind = "file"
    name = "file"

    def install(self) -> None:
        methods: dict[str, Inside] = {"_save": _save, "_open": _open, "delete": _delete, "exists": _exists}
        methods |= {"save": partial(_public, "_save", _save), "open": partial(_public, "_open", _open)}
        methods |= {"listdir": _listdir, "path": _path, "size": partial(_about, lambda entry: len(entry["content"]))}
        for moment in ("accessed", "created", "modified"):
            methods[f"get_{moment}_time"] = partial(_about, lambda entry: entry["at"])
        divert_family(Storage, methods)

    def content(self, payload: bytes) -> dict[str, Any]:
        entry = pickle.loads(payload)
        return {"name": entry["name"], "content": text_or_hash(entry["content"])}

    def obstacle(self, payload: bytes) -> str | None:
        entry = pickle.loads(payload)
        storage, name = find(entry["storage"]), entry["name"]
        content, known = entry["content"], entry.get("known") if entry["replaces"] else []
        # Older payloads do not say which file they replace.
        if known is None or (content is None and not entry["replaces"]) or not storage.exists(name):
            return None
        # Its own content is there if a release is being repeated.
        if is_one_of(storage, name, known if content is None else [*known, sha256(content).hexdigest()]):
            return None
        did = "deleted" if content is None else "overwrote" if entry["replaces"] else "saved"
        return f"The session {did} the file {name}, and production has since saved another of that name."

    def release(self, payload: bytes) -> None:
        entry = pickle.loads(payload)
        storage, name = find(entry["storage"]), entry["name"]
        if (problem := self.obstacle(payload)) and not (
            entry["replaces"] and is_start_of(storage, name, entry["content"])
        ):
            raise Conflict(problem)
        if entry["content"] is None and not entry["replaces"]:
            return  # saved and deleted in one operation
        if storage.exists(name):
            storage.delete(name)
        if entry["content"] is not None:
            content: Any = ContentFile(entry["content"], name)
            content.content_type = entry["content_type"]
            # Under this very name, since promoted rows refer to it. If a subclass picks its own, ask its parent.
            saves = [vars(cls)["_save"] for cls in type(storage).__mro__ if "_save" in vars(cls)]
            for save in saves or [type(storage).save]:
                if save(storage, name, content) == name:
                    break

    def after_view(self) -> None:
        take_back_copies(self._operation())


class _WritableFile(io.BytesIO):
    """A file opened for writing."""

    def __init__(self, view: StorageView, name: str, content: bytes) -> None:
        super().__init__(content)
        self.view, self.name = view, name

    def flush(self) -> None:
        if not (self.closed or self.view.active.ended):  # one left open is closed whenever it is collected
            self.view.put(self.name, self.getvalue())

    def close(self) -> None:
        try:
            self.flush()
        finally:
            super().close()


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
            raise too_large(name)
    StorageView(active, storage).put(name, bytes(data), getattr(content, "content_type", None))
    return str(name).replace("\\", "/")


def _open(active: Active, open_real: Callable[..., Any], storage: Any, /, name: str, mode: str = "rb") -> Any:
    view = StorageView(active, storage)
    if not set(mode) & set("wax+"):
        if entry := view.file(name):
            return ContentFile(entry["content"] if "b" in mode else entry["content"].decode(), name)
        return real(open_real, storage, name, mode)
    if "x" in mode and storage.exists(name):
        raise FileExistsError(f"File exists: {name}")
    content = b""
    if "r" in mode or ("a" in mode and storage.exists(name)):
        with storage.open(name, "rb") as before:
            content = before.read()
    view.put(name, content)
    draft = _WritableFile(view, name, content)
    draft.seek(0, os.SEEK_END if "a" in mode else os.SEEK_SET)
    return File(draft if "b" in mode else io.TextIOWrapper(draft, encoding="utf-8"), name)


def _delete(active: Active, delete: object, storage: Any, /, name: str) -> None:
    if not name:
        raise ValueError("The name must be given to delete().")
    if storage.exists(name):
        StorageView(active, storage).put(name, None)


def _exists(active: Active, exists: Callable[..., Any], storage: Any, /, name: str) -> Any:
    entry = StorageView(active, storage).own(name)
    return entry["content"] is not None if entry else real(exists, storage, name)


def _about(answer: Callable[[Any], Any], active: Active, ask: Callable[..., Any], storage: Any, /, name: str) -> Any:
    entry = StorageView(active, storage).file(name)
    return answer(entry) if entry else real(ask, storage, name)


def _listdir(active: Active, listdir: Callable[..., Any], storage: Any, /, path: str) -> tuple[list[str], list[str]]:
    view = StorageView(active, storage)
    prefix = view.key(path).rstrip("/") + "/"
    own = {key[len(prefix) :]: kept for key, kept in list(view.shelf.items()) if key.startswith(prefix)}
    present = {name for name, kept in own.items() if pickle.loads(kept.payload)["content"] is not None}
    try:
        folders, files = real(listdir, storage, path)
    except FileNotFoundError:
        if not own:
            raise
        folders, files = [], []
    folders = {*folders, *(name.partition("/")[0] for name in present if "/" in name)}
    return sorted(folders), sorted({*files} - own.keys() | {name for name in present if "/" not in name})


def _path(active: Active, path: Callable[..., Any], storage: Any, /, name: str) -> Any:
    """A temporary copy, because what gets a path may write to it."""
    true_path, view = real(path, storage, name), StorageView(active, storage)
    if entry := view.own(name):
        return str(view.copy(name, entry["content"]))
    found = Path(true_path)
    # The paths of static files get cached, and production would be left with ours.
    if found.is_dir() or holds_static_files(storage):
        return true_path
    return str(view.copy(name, found if found.exists() else None))
