"""POST /<action>/<name>/ calls the function below of that name, with the body as its keywords."""

import hashlib
import json
import os
import secrets
import time
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

from django.contrib import auth
from django.core import signing
from django.core.cache import cache
from django.core.exceptions import BadRequest, ObjectDoesNotExist
from django.core.mail import EmailMessage, send_mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db import IntegrityError, connection, transaction
from django.db.models import F, Max
from django.http import HttpResponseRedirect, JsonResponse
from django.urls import path
from django.utils import timezone
from django_redis import get_redis_connection
from mptt.exceptions import InvalidMove

from cowscore_django import promote_session
from cowscore_django.errors import CowscoreError
from cowscore_django.promotion import Refused
from tests.promotion.venue.models import Actor, Booking, Genre, Letter, Remark, Show, Ticket

remembered = []


class Postbox(BaseEmailBackend):
    def send_messages(self, messages):
        return len(Letter.objects.bulk_create(Letter(subject=message.subject) for message in messages))


@contextmanager
def row_lock(name):
    with transaction.atomic():
        Show.objects.select_for_update().get(name=name)
        yield


@contextmanager
def advisory_lock(name):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(7)")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [7])


@contextmanager
def add_lock(name):
    while not cache.add("selling", True, 10):
        time.sleep(0.002)
    try:
        yield
    finally:
        cache.delete("selling")


LOCKS = {
    "row": row_lock,
    "advisory": advisory_lock,
    "cache.add": add_lock,
    "cache.lock": lambda name: cache.lock("sales", sleep=0.002),
    "redis": lambda name: get_redis_connection().lock(cache.make_key("desk"), sleep=0.002),
    "counter": nullcontext,
}


def issue(request, name, lock="row", holder="Ann"):
    """Only the lock keeps numbers unique."""
    show = Show.objects.get(name=name)
    with LOCKS[lock](name):
        if lock == "counter":
            cache.add("ticket", 100, None)
            number = cache.incr("ticket")
        else:
            number = (Ticket.objects.aggregate(last=Max("number"))["last"] or 0) + 1
        ticket = Ticket.objects.create(
            show=show,
            number=number,
            holder=holder,
            price=show.price,
            code=f"T-{secrets.token_hex(4)}9",
            expires=timezone.now() + timedelta(days=1),
        )
    return {"id": str(ticket.pk), "number": number, "code": ticket.code}


def sell(request, name, holder="Ann"):
    with row_lock(name):
        if not Show.objects.filter(name=name, left__gt=0).update(left=F("left") - 1):
            raise BadRequest("Sold out.")
        sold = issue(request, name, "advisory", holder)
    body = f"Code {sold['code']}, bought at {timezone.now():%H:%M:%S}."
    send_mail(f"Ticket {sold['number']} for {name}", body, None, [f"{holder}@example.com"])
    return sold


def invoice(request, name):
    Remark.objects.create(text="invoiced")
    attachment = "invoice.txt", f"Total {Show.objects.get(name=name).price}", "text/plain"
    signed = f"Pay at https://example.com/{signing.dumps(name)}/ by {timezone.now():%d %b %Y, %H:%M:%S}."
    if cache.add(f"invoiced {name}", True, 60):
        EmailMessage("Invoice", signed, to=["ann@example.com"], attachments=[attachment]).send()


def advertise(request, name):
    edit(request, name, door_code=f"from {Show.objects.get(name=name).price}")


def book(request, name, days=1, iban="DE89", derived="plainly"):
    booking = Booking.objects.create(guest=request.user if request.user.is_authenticated else None, iban=iban)
    booking.invoice, booking.folder = 100_000 + booking.pk, f"item-{booking.pk}/"
    booking.due, booking.job = timezone.now() + timedelta(days=days), name
    if derived == "opaquely":
        booking.folder = hashlib.md5(str(booking.pk).encode()).hexdigest()
        booking.job = f"Job {secrets.randbelow(10**9)}: {name}"
    booking.save()
    return {"id": booking.pk}


def confirm(request, key):
    Booking.objects.filter(pk=key).update(token="confirmed")


def adjust(request, name, by):
    Show.objects.filter(name=name).update(price=F("price") + by)


def discount(request, name):
    Show.objects.filter(name=name).update(price=F("price") / 2)


def extra(request, name, **values):
    edit(request, name, extras=Show.objects.get(name=name).extras | values)


def remind(request, name, about="opera"):
    send_mail(f"Reminder: {about}", "Soon.", None, [f"{name}@example.com"])


def feature(request, name):
    Show.objects.filter(name=name).update(rank=F("rank") + 1)
    response = HttpResponseRedirect("/")
    response.set_cookie("flash", secrets.token_hex())
    return response


def pay(request, code):
    ticket = Ticket.objects.get(code=code)
    ticket.paid = True
    ticket.save()


def edit(request, name, cast=None, **values):
    with row_lock(name):
        show = Show.objects.get(name=name)
        vars(show).update(values)
        show.save()
        if cast is not None:
            show.cast.set(Actor.objects.filter(name__in=cast))


def like(request, name):
    Show.objects.filter(name=name).update(likes=F("likes") + 1)


def stage(request, name):
    return {"id": Show.objects.create(name=name).pk}


def cancel(request, name):
    Show.objects.get(name=name).delete()


def remark(request, name, text, pause=0, after_a_rollback=False):
    if after_a_rollback:
        with suppress(KeyError), transaction.atomic():
            Remark.objects.create(text="never mind")
            raise KeyError
    remembered.append(text)
    cache.set("last remark", text)
    made = Remark.objects.bulk_create(Remark(text=line) for line in set(text.splitlines()))
    time.sleep(pause)
    return {row.text: row.pk for row in made}


def crash_on_rerun(request, name):
    Remark.objects.create(text=name)
    if os.environ.get("VENUE_CRASH"):
        os.kill(os.getpid(), 9)


def genre(request, name, under=None):
    parent = under and Genre.objects.get(name=under)
    if node := Genre.objects.filter(name=name).first():
        node.move_to(parent)
    else:
        Genre.objects.create(name=name, parent=parent)


def login(request, name, password):
    auth.login(request, auth.authenticate(username=name, password=password))


def draft(request, name):
    request.session["draft"] = name
    request.session["confirmation"] = token = secrets.token_urlsafe()
    return {"token": token}


def publish(request, name, token=None):
    if not request.user.is_authenticated:
        return HttpResponseRedirect("/login/")
    if token != request.session.get("confirmation"):
        raise BadRequest("That is not the token.")
    Remark.objects.create(text=f"{request.user}: {request.session.get('draft', name)}")
    return HttpResponseRedirect("/")


def memory(request, name):
    return {"remembered": remembered, "cached": cache.get("last remark"), "counter": cache.get("ticket")}


def promote(request, session, **options):
    try:
        return promote_session(session, **options).as_json()
    except Refused as refusal:
        return refusal.promotion.as_json()
    except CowscoreError as error:
        return {"error": error.code, "detail": str(error)}


def do(request, action, name):
    try:
        result = globals()[action](request, name, **json.loads(request.body))
    except (BadRequest, IntegrityError, InvalidMove, ObjectDoesNotExist) as error:
        return JsonResponse({"detail": str(error)}, status=400)
    return result if isinstance(result, HttpResponseRedirect) else JsonResponse(result or {})


urlpatterns = [path("<action>/<name>/", do)]
