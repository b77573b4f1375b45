"""Tell whether a real file is still the one that a session overwrote or deleted."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

_LARGEST_READ = 16 * 2**20  # deleting a video must not download it


def version_of(storage: Any, name: str) -> str | None:
    """A hash of the file, or the size and time of a large one. None if the storage will not say, as for a folder."""
    try:
        with suppress(NotImplementedError):
            if (size := storage.size(name)) > _LARGEST_READ:
                return f"{size} bytes at {storage.get_modified_time(name).timestamp()}"
        return _hash_of(storage, name)
    except Exception:  # each storage has errors of its own, and may let the host write what it may not read
        return None


def is_one_of(storage: Any, name: str, versions: list[str]) -> bool:
    """The session's own versions are hashes however large they are, since their times are not known beforehand."""
    version = version_of(storage, name)
    return version in versions or ((version is None or " " in version) and _hash_of(storage, name) in versions)


def is_start_of(storage: Any, name: str, content: bytes | None) -> bool:
    """Whether the file may be what a crash left of a release, halfway through writing `content`."""
    with storage.open(name, "rb") as file:
        return content is not None and content.startswith(file.read(len(content) + 1))


def _hash_of(storage: Any, name: str) -> str:
    hashed = sha256()
    with storage.open(name, "rb") as file:
        while chunk := file.read(2**20):
            hashed.update(chunk)
    return hashed.hexdigest()
