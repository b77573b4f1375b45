"""Files that are written, moved or removed past Django's storages, outside the temporary folder."""

import os
import tempfile
from functools import cache, partial
from pathlib import PurePath
from typing import Any

from django.conf import settings

from cowscore_django.effects.gate import rules
from cowscore_django.hooks import Function

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


@cache
def temporary_folder() -> str:
    """Ask before the audit hook goes in. Python finds it by writing a file, under a lock that is not re-entrant."""
    return tempfile.gettempdir()


def covers(path: str, folder: str) -> bool:
    return os.path.isabs(folder) and any(PurePath(path).is_relative_to(f) for f in (folder, os.path.realpath(folder)))


def _admit(verb: str, given: Any, dir_fd: int | None = None, exists: bool | None = None) -> None:
    """`exists`: the call fails by itself unless the path does, or does not, exist."""
    if isinstance(given, int) or not rules.watching():  # a file descriptor was judged when it was opened
        return
    path = os.fsdecode(given)
    if dir_fd is not None and dir_fd >= 0:
        path = os.path.join(f"/proc/self/fd/{dir_fd}", path)
    if covers(os.path.abspath(path), "/dev") or exists not in (None, os.path.lexists(path)):
        return
    # Writing follows a symbolic link. Removing or moving one does not.
    folder, name = (path, "") if verb == "write" else os.path.split(os.path.abspath(path))
    path = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    if not _is_temporary(path):
        rules.admit("file", f"{verb} {path}", os.path.dirname(path), partial(covers, path))


def _is_temporary(path: str) -> bool:
    """The innermost folder decides: a site's own files are not temporary, even if the site lives under /tmp."""
    temporary = [temporary_folder(), tempfile.tempdir, settings.FILE_UPLOAD_TEMP_DIR, "/proc"]
    own = [settings.MEDIA_ROOT, settings.STATIC_ROOT, getattr(settings, "BASE_DIR", None)]
    own += [storage.get("OPTIONS", {}).get("location") for storage in settings.STORAGES.values()]

    def depth(folders: list[Any]) -> int:
        return max((len(os.path.realpath(f)) for f in folders if f and covers(path, str(f))), default=0)

    return depth(temporary) > depth(own)


def _open(path: Any, mode: str | None, flags: int) -> None:
    if flags & _WRITING:
        _admit("write", path)


def _move(source: Any, target: Any, source_fd: int | None, target_fd: int | None) -> None:
    _admit("move", source, source_fd, exists=True)
    _admit("replace", target, target_fd)


def _sqlite(database: Any) -> None:
    name = os.fsdecode(database)
    if name and not any(mark in name for mark in (":memory:", "mode=memory", "mode=ro", "immutable=1")):
        _admit("write", name.removeprefix("file:").partition("?")[0])


EVENTS: dict[str, Function] = {
    "open": _open,
    "os.truncate": lambda path, length: _admit("write", path),
    "os.remove": lambda path, dir_fd: _admit("remove", path, dir_fd, exists=True),
    "os.rmdir": lambda path, dir_fd: _admit("remove", path, dir_fd, exists=True),
    "shutil.rmtree": lambda path, dir_fd=None: _admit("remove", path, dir_fd, exists=True),
    "os.rename": _move,
    "os.mkdir": lambda path, mode, dir_fd: _admit("create", path, dir_fd, exists=False),
    "os.link": lambda source, target, source_fd, target_fd: _admit("create", target, target_fd, exists=False),
    "os.symlink": lambda source, target, dir_fd: _admit("create", target, dir_fd, exists=False),
    "os.chmod": lambda path, mode, dir_fd: _admit("write", path, dir_fd, exists=True),
    "os.chown": lambda path, uid, gid, dir_fd: _admit("write", path, dir_fd, exists=True),
    "os.utime": lambda path, times, ns, dir_fd: _admit("write", path, dir_fd, exists=True),
    "sqlite3.connect": _sqlite,
}
