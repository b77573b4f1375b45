# ruff: noqa: DJ008
import pghistory
import reversion
from auditlog.registry import auditlog
from django.db import models
from simple_history.models import HistoricalRecords


@pghistory.track()
@reversion.register()
@auditlog.register()
class Article(models.Model):
    title = models.TextField()
    history = HistoricalRecords()


class Binnable(models.Model):
    binned = models.BooleanField(default=False)

    class Meta:
        abstract = True


class Ticket(Binnable):
    title = models.TextField()
    priority = models.IntegerField(default=0)
    edition = models.IntegerField(default=0)  # counts saves
    views = models.IntegerField(default=0)
    read_at = models.DateTimeField(null=True)  # set by a GET, and real work


class Macro(Binnable):
    title = models.TextField()


class Key(models.Model):
    pinged = models.DateTimeField()


class Hit(models.Model):
    path = models.TextField()


class Tray(models.Model):
    """A GET makes it, and its items refer to it."""


class TrayItem(models.Model):
    tray = models.ForeignKey(Tray, models.CASCADE)
    ticket = models.ForeignKey(Ticket, models.CASCADE)


class Breadcrumb(models.Model):
    """A log, though its name does not say so."""

    ticket = models.ForeignKey(Ticket, models.CASCADE)
    what = models.TextField()


class Comment(models.Model):
    """Append-only, and written on many routes, but it holds what the request said."""

    ticket = models.ForeignKey(Ticket, models.CASCADE)
    body = models.TextField()


class Notification(models.Model):
    """Follows other writes, and is all that a reminder does."""

    ticket = models.ForeignKey(Ticket, models.CASCADE)


class BillingEvent(models.Model):
    ticket = models.ForeignKey(Ticket, models.CASCADE)
    amount = models.DecimalField(max_digits=6, decimal_places=2)


class TicketRevision(models.Model):
    ticket = models.ForeignKey(Ticket, models.CASCADE)
    content = models.JSONField()
