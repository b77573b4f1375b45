"""
Recorded requests at rest: AES-GCM, under a key that is derived from SECRET_KEY.

A seal is a fingerprint of that key, a nonce and the ciphertext. It opens only for the operation that it was made for.
"""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.utils.crypto import salted_hmac

from cowscore_django.models import Operation, SealedRequest
from cowscore_django.reruns.recording import Recording

_FINGERPRINT = 4
_NONCE = 12
_AT_ONCE = 1000


def seal(recording: Recording, session_id: UUID, number: int) -> bytes:
    nonce, secret = os.urandom(_NONCE), settings.SECRET_KEY
    text: bytes = _cipher(secret).encrypt(nonce, recording.to_bytes(), _place(session_id, number))
    return _fingerprint(secret) + nonce + text


def recordings(session_id: UUID) -> dict[int, Recording | None]:
    """By operation number. None stands for a seal that neither SECRET_KEY nor a fallback opens."""
    kept = SealedRequest.objects.filter(operation__session=session_id).values_list("operation__number", "sealed")
    return {number: _open(bytes(sealed), session_id, number) for number, sealed in kept}


def replace(operation: Operation, recording: Recording) -> None:
    sealed = seal(recording, operation.session_id, operation.number)
    SealedRequest.objects.filter(operation=operation.pk).update(sealed=sealed)


def forget(session_ids: Iterable[UUID]) -> None:
    """In plain steps: as one statement of many joins, this took minutes while PostgreSQL thought the tables empty."""
    ids = list(session_ids)
    for start in range(0, len(ids), _AT_ONCE):
        operations = Operation.objects.filter(session__in=ids[start : start + _AT_ONCE])
        SealedRequest.objects.filter(operation__in=operations).only("pk").delete()


def renew() -> int:
    """Seal again what was sealed under one of SECRET_KEY_FALLBACKS, so that the old key can go. Returns how many."""
    old = SealedRequest.objects.annotate(made_with=Substr("sealed", 1, _FINGERPRINT, output_field=BinaryField()))
    old = old.filter(made_with__in=[_fingerprint(secret) for secret in settings.SECRET_KEY_FALLBACKS])
    count = 0
    for pk, session_id, number in list(old.values_list("pk", "operation__session", "operation__number")):
        row = SealedRequest.objects.filter(pk=pk)
        sealed = bytes(row.values_list("sealed", flat=True).first() or b"")
        if recording := _open(sealed, session_id, number):
            count += row.filter(sealed=sealed).update(sealed=seal(recording, session_id, number))
    return count


def _open(sealed: bytes, session_id: UUID, number: int) -> Recording | None:
    from cryptography.exceptions import InvalidTag

    nonce, text = sealed[_FINGERPRINT : _FINGERPRINT + _NONCE], sealed[_FINGERPRINT + _NONCE :]
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        if text and sealed.startswith(_fingerprint(secret)):
            try:
                return Recording.from_bytes(_cipher(secret).decrypt(nonce, text, _place(session_id, number)))
            except InvalidTag:
                continue
    return None


@lru_cache(maxsize=8)
def _cipher(secret: str | bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # here, to spare workers that serve no session

    return AESGCM(_derived(secret, "key"))


@lru_cache(maxsize=8)
def _fingerprint(secret: str | bytes) -> bytes:
    return _derived(secret, "fingerprint")[:_FINGERPRINT]


def _derived(secret: str | bytes, purpose: str) -> bytes:
    return salted_hmac("cowscore.sealed-request", purpose, secret, algorithm="sha256").digest()


def _place(session_id: UUID, number: int) -> bytes:
    return f"{session_id} {number}".encode()
