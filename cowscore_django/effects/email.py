"""E-mail through any of Django's backends is held, and the caller sees success."""

import copy
import pickle
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.utils.module_loading import import_string

from cowscore_django.context import Active, current
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.gate import call_claimed
from cowscore_django.effects.record import HELD, PICKLE, class_path, record, text_or_hash
from cowscore_django.hooks import Function, divert, divert_family, on_import, patch

_SMTP_OPTIONS = ("host", "port", "username", "password", "use_tls", "use_ssl", "timeout", "ssl_keyfile", "ssl_certfile")
_MESSAGE_FIELDS = ("subject", "body", "from_email", "to", "cc", "bcc", "reply_to", "extra_headers", "attachments")
_SECONDS = 30
_UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)


class EmailAdapter(Adapter):
    kind = "email"
    name = "email"

    def install(self) -> None:
        divert_family(BaseEmailBackend, {"open": _skip, "close": _skip, "send_messages": _hold})
        patch(BaseEmailBackend, "__new__", _note_arguments)
        on_import("smtplib", _guard_smtplib)

    def content(self, payload: bytes) -> dict[str, Any]:
        message = pickle.loads(pickle.loads(payload)["message"])
        files = [
            [part[0], text_or_hash(part[1])] if isinstance(part, tuple) else [part.get_filename(), part.get_payload()]
            for part in message.attachments
        ]
        return {
            **{name: sorted(map(str, getattr(message, name))) for name in ("to", "cc", "bcc", "reply_to")},
            **{name: str(getattr(message, name)) for name in ("from_email", "subject", "body")},
            "headers": {name: str(value) for name, value in message.extra_headers.items()},
            "alternatives": [_text(content) for content, _ in getattr(message, "alternatives", ())],
            "attachments": [[str(name), str(content)] for name, content in files],
        }

    def release(self, payload: bytes) -> None:
        kept = pickle.loads(payload)
        backend = _backend(kept["backend"])
        if getattr(backend, "timeout", False) is None:  # Django's default, with which smtplib waits for ever
            backend.timeout = _SECONDS
        backend.send_messages([pickle.loads(kept["message"])])


def _backend(recipe: dict[str, Any]) -> Any:
    if "alias" not in recipe:
        try:
            return import_string(recipe["path"])(*recipe["args"], **recipe["kwargs"])
        except AttributeError:
            # It was held before the host moved to MAILERS, and reads the settings that have gone.
            if not getattr(settings, "MAILERS", None) or any((*recipe["args"], *recipe["kwargs"].values())):
                raise
    return import_string("django.core.mail.mailers")[recipe.get("alias", "default")]


def _guard_smtplib(smtplib: Any) -> None:
    """Greeting the server and logging in are harmless. Sending a message is refused."""
    divert(smtplib.SMTP, "sendmail", _refuse)
    divert(smtplib.SMTP, "data", lambda active, data, smtp, msg: _refuse(active, data, smtp, "", []))
    for name in ("connect", "send"):
        divert(smtplib.SMTP, name, call_claimed)


def _note_arguments(original: Function) -> Function:
    """A host may choose its mail server for each message, so releasing one needs the backend's arguments."""

    def __new__(cls: type[Any], /, *args: Any, **kwargs: Any) -> Any:
        backend = super(BaseEmailBackend, cls).__new__(cls)
        if current():
            backend._cowscore_arguments = args, kwargs
        return backend

    return __new__


def _skip(*args: Any, **kwargs: Any) -> bool:
    return False


def _hold(
    active: Active, send: object, backend: BaseEmailBackend, /, email_messages: Iterable[mail.EmailMessage]
) -> int:
    messages = [message for message in email_messages or () if message.recipients()]
    for message in messages:
        message.message()  # a bad header fails here, as it would on the way out
        payload = pickle.dumps({"backend": _recipe(backend), "message": _pickled(message)}, PICKLE)
        detail: dict[str, Any] = {"from": message.from_email, "to": message.to, "cc": message.cc, "bcc": message.bcc}
        detail |= {"subject": str(message.subject), "body": str(message.body)}
        others = [{"type": kind, "content": _text(content)} for content, kind in getattr(message, "alternatives", ())]
        optional = {"reply_to": message.reply_to, "headers": message.extra_headers, "alternatives": others}
        detail |= {name: value for name, value in optional.items() if value}
        names = [part[0] if isinstance(part, tuple) else part.get_filename() for part in message.attachments]
        summary = f"{message.subject} (to {', '.join(map(str, message.recipients()))})"
        record(active, "email", HELD, summary, **detail, attachments=names).payload = payload
    return len(messages)


def _text(content: object) -> str:
    return content.decode(errors="replace") if isinstance(content, bytes) else str(content)


def _refuse(active: Active, sendmail: object, smtp: Any, /, from_addr: str, to_addrs: Any, *_: Any, **__: Any) -> None:
    from smtplib import SMTPServerDisconnected

    to = [to_addrs] if isinstance(to_addrs, str) else list(to_addrs)
    record(active, "email", "blocked", f"smtplib (to {', '.join(to)})", **{"from": from_addr}, to=to)
    raise SMTPServerDisconnected("cowscore holds e-mail back in a session, and can keep it only from Django's backends")


def _recipe(backend: BaseEmailBackend) -> dict[str, Any]:
    """How to make this backend again. A password from the settings is left there."""
    from django.core.mail.backends.smtp import EmailBackend

    arguments = vars(backend).get("_cowscore_arguments")
    if alias := getattr(backend, "alias", None):  # Django 6.1's MAILERS
        return {"alias": alias}
    if arguments is None:  # made before the operation began
        options = {name: getattr(backend, name) for name in _SMTP_OPTIONS} if isinstance(backend, EmailBackend) else {}
        if options.get("password") == getattr(settings, "EMAIL_HOST_PASSWORD", None):
            options.pop("password", None)
        arguments = (), options
    args, kwargs = arguments
    # Without fail_silently, so that a release that failed is not taken for done.
    kwargs = {name: value for name, value in kwargs.items() if name != "fail_silently" and _can_pickle(value)}
    return {"path": class_path(backend), "args": args if _can_pickle(args) else (), "kwargs": kwargs}


def _pickled(message: mail.EmailMessage) -> bytes:
    """The whole message where possible: providers' backends read attributes of their own from it."""
    message = copy.copy(message)
    for name in vars(message).keys() & {"connection", "_connection"}:
        vars(message)[name] = None
    if not _can_pickle(message):
        plain = mail.EmailMultiAlternatives(alternatives=getattr(message, "alternatives", None))
        for name in (*_MESSAGE_FIELDS, "content_subtype", "encoding"):
            setattr(plain, name, getattr(message, name))
        message = plain
    return pickle.dumps(message, PICKLE)


def _can_pickle(value: object) -> bool:
    try:
        pickle.dumps(value, PICKLE)
    except _UNPICKLABLE:
        return False
    return True
