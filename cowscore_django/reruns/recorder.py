"""With RERUN: keep a session's request, with what its response and its defaults made up."""

from django.http.response import HttpResponseBase

from cowscore_django.conf import config
from cowscore_django.context import Active, Draft
from cowscore_django.effects.locks import AddedKeys
from cowscore_django.protocols import exchange_of
from cowscore_django.reruns import keys, seals
from cowscore_django.reruns.echoes import issued_by
from cowscore_django.reruns.recording import Recording
from cowscore_django.sessions.http import serving
from cowscore_django.sessions.http.buffers import BufferedRequest


def serve_and_record(active: Active, kept: BufferedRequest, get_response: serving.View) -> HttpResponseBase:
    keys.install()
    draft, recording = active.draft, Recording.of(kept.rewound(), b"")  # before the host's middleware edits it
    recording.draws = active.state(keys.Draws).made
    response = serving.serve(active, kept, get_response)
    recording.issued, recording.forbidden = issued_by(response, draft), response.status_code == 403

    def seal() -> bytes | None:
        exchange = exchange_of(draft)
        if not _left_a_trace(draft) and (exchange.failed or (exchange.is_read and not recording.issued)):
            return None  # nothing can depend on it, so it is never run again
        recording.body, recording.locks = kept.head(kept.size), sorted(active.state(AddedKeys).locks)
        return seals.seal(recording, draft.session_id, draft.number)

    draft.seal = seal
    return response


def _left_a_trace(draft: Draft) -> bool:
    transient = config().transient
    return any(effect.state == "held" for effect in draft.effects) or not all(
        transient.covers(draft.tables[change.table], change) for change in draft.changes
    )
