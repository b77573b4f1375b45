"""One storage as a session sees it."""

import os
import pickle
import posixpath
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.utils import timezone

from cowscore_django import context
from cowscore_django.conf import config
from cowscore_django.context import Active
from cowscore_django.effects.files.recipes import place, recipe
from cowscore_django.effects.files.versions import version_of
from cowscore_django.effects.overlay import Overlay, digest
from cowscore_django.effects.record import HELD, PICKLE, record
from cowscore_django.errors import OverLimit


def real(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with context.outside():
        return method(*args, **kwargs)


class StorageView:
    def __init__(self, active: Active, storage: Any) -> None:
        self.active, self.storage = active, storage
        self.overlay = Overlay.of(active, "file")
        space, self.root = place(storage)
        self.space = digest(space)
        self.shelf = self.overlay.shelf(self.space)
        self.copies = active.state(_Copies)

    def key(self, name: str) -> str:
        return posixpath.normpath(posixpath.join("/", self.root, str(name).replace(os.sep, "/")))

    def own(self, name: str) -> dict[str, Any] | None:
        """The session's entry, if it has one. That of a deleted file has no content."""
        if copy := self.copies.get(self.key(name)):
            copy.take_back()
        kept = self.shelf.get(self.key(name))
        return pickle.loads(kept.payload) if kept else None

    def file(self, name: str) -> dict[str, Any] | None:
        entry = self.own(name)
        if entry and entry["content"] is None:
            raise FileNotFoundError(f"No such file: {name}")
        return entry

    def put(self, name: str, content: bytes | None, content_type: str | None = None) -> None:
        """Putting None deletes."""
        exists = real(self.storage.exists, name)  # also refuses a name outside the storage
        with self.overlay.lock:
            if copy := self.copies.get(self.key(name)):
                copy.write(content)
            kept, earlier = self.shelf.get(self.key(name)), self.own(name)
            # Whether the release may find a file of this name. If not, that file is production's and is left alone.
            if kept and kept.draft and earlier:
                replaces, known = earlier["replaces"], earlier.get("known")
            else:
                replaces = exists or bool(earlier and earlier["content"] is not None)
                known = self._known_versions(name, earlier, exists)
            entry = {"name": str(name), "content": content, "content_type": content_type, "at": timezone.now()}
            for_release = {"replaces": replaces, "known": known, "storage": recipe(self.storage)}
            payload = pickle.dumps({**entry, **for_release}, PICKLE)
            action, size = ("delete", None) if content is None else ("save", len(content))
            effect = record(self.active, "file", HELD, f"{action} {name}", action=action, name=name, size=size)
            self.overlay.put(self.space, self.key(name), payload, effect)

    def _known_versions(self, name: str, earlier: dict[str, Any] | None, exists: bool) -> list[str] | None:
        """What the release may replace: the real file that the session started from, and its own earlier ones."""
        if earlier is None:
            found = real(version_of, self.storage, name) if exists else ""
            return None if found is None else [found]
        if earlier.get("known") is None or earlier["content"] is None:
            return earlier.get("known")
        return [*earlier["known"], sha256(earlier["content"]).hexdigest()]

    def copy(self, name: str, content: bytes | Path | None) -> Path:
        key = self.key(name)
        if key not in self.copies:
            folder = self.copies.folder = self.copies.folder or TemporaryDirectory(prefix="cowscore-")
            copy = Copy(self, name, Path(folder.name + key))
            copy.write(content)
            self.copies[key] = copy
        return self.copies[key].path


@dataclass
class Copy:
    """A file on disk for code that works by path, such as an image library. What is done to it is taken back."""

    view: StorageView
    name: str
    path: Path
    known: bytes | None = field(init=False)

    def write(self, content: bytes | Path | None) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            self.path.unlink(missing_ok=True)
        elif isinstance(content, bytes):
            self.path.write_bytes(content)
        elif 2 * content.stat().st_size > shutil.disk_usage(self.path.parent).free:
            raise self.view.active.refuse(OverLimit(f"The temporary folder has no room for a copy of {self.name}."))
        else:
            shutil.copyfile(content, self.path)
        self.known = _fingerprint(self.path)

    def take_back(self) -> None:
        now = _fingerprint(self.path)
        if now == self.known:
            return
        if now and self.path.stat().st_size > config().limits.megabytes * 2**20:
            raise too_large(self.name)
        self.known = now
        self.view.put(self.name, self.path.read_bytes() if now else None)


def too_large(name: str) -> OverLimit:
    most = config().limits.megabytes
    return OverLimit(f"{name} is larger than the {most:g} megabytes that a session may keep (LIMITS).")


class _Copies(dict[str, Copy]):
    """The operation's copies on disk, by the file's key."""

    folder: "TemporaryDirectory[str] | None" = None


def take_back_copies(active: Active) -> None:
    """Keep what the host wrote to its copies as the session's files, and delete the copies."""
    copies = active.state(_Copies)
    for copy in list(copies.values()):
        copy.take_back()
    copies.clear()
    if copies.folder:
        copies.folder.cleanup()
        copies.folder = None


def _fingerprint(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    hashed = sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            hashed.update(chunk)
    return hashed.digest()
