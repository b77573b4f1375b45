"""A session's own copies of Redis keys. They live in fakeredis for one operation, and in the journal between two."""

import pickle
import time
import zlib
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable
from typing import Any

from cowscore_django.context import Active
from cowscore_django.effects.overlay import Overlay, OverlayEntry, digest
from cowscore_django.effects.record import PICKLE, record
from cowscore_django.effects.redis import servers, values
from cowscore_django.effects.redis.servers import Options
from cowscore_django.effects.redis.values import Value


class Copies:
    """Call its methods outside the session."""

    def __init__(self, active: Active, server: Options) -> None:
        self.active, self.server = active, server
        self.overlay = Overlay.of(active, "redis")
        self.writes: Counter[bytes] = Counter()  # to each key, in this operation
        self._shelf = digest(servers.address(server))
        self._fake: Any = None
        self._clients: dict[object, Any] = {}
        # An entry holds the keys that one operation wrote, and is named after them. The latest entry for a key wins.
        entries = sorted(self.overlay.shelf(self._shelf).items(), key=lambda pair: pair[1].order)
        self._saved: dict[bytes, OverlayEntry] = {
            b64decode(name): entry for names, entry in entries for name in names.split(",")
        }

    @property
    def own(self) -> set[bytes]:
        """The keys that the session has written. Production's values of these are hidden from it."""
        return self._saved.keys() | self.writes.keys()

    def owns(self, key: bytes) -> bool:
        return key in self._saved or key in self.writes

    @property
    def raw(self) -> Any:
        if "raw" not in self._clients:
            self._clients["raw"] = servers.raw(self._connect(protocol=2))
        return self._clients["raw"]

    def client_like(self, client: Any) -> Any:
        """A client of the copies, whose replies have the form that the host's `client` gives them."""
        how = servers.reply_form(client)
        if how not in self._clients:
            self._clients[how] = self._connect(**dict(how))
        self._clients[how].response_callbacks = client.response_callbacks
        return self._clients[how]

    def _connect(self, **options: Any) -> Any:
        import fakeredis

        self._fake = self._fake or fakeredis.FakeServer(version=(7, 4))
        return fakeredis.FakeRedis(server=self._fake, **options)

    def load(self, keys: Iterable[bytes]) -> None:
        """Put these keys into fakeredis: the session's own value, or else production's as it is now."""
        for key in set(keys) - self.writes.keys():
            if key in self._saved:
                value = Value(*pickle.loads(zlib.decompress(pickle.loads(self._saved[key].payload)[key])))
            else:
                value = values.read(servers.reader(self.server), key, _now())
            values.write(self.raw, key, value)

    def value(self, key: bytes) -> Value:
        return values.read(self.raw, key, _now())

    def wrote(self, keys: Iterable[bytes]) -> None:
        self.writes.update(keys)

    def save(self) -> None:
        if not self.writes:
            return
        kept = {key: zlib.compress(pickle.dumps(tuple(vars(self.value(key)).values()), PICKLE)) for key in self.writes}
        summary = f"the session's own copy of {len(kept)} Redis key{'s' * (len(kept) > 1)}"
        names = ",".join(b64encode(key).decode() for key in kept)
        self.overlay.put(
            self._shelf, names, pickle.dumps(kept, PICKLE), record(self.active, "redis", "private", summary)
        )


def _now() -> int:
    return int(time.time() * 1000)
