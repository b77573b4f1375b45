import json

from auditlog.models import LogEntry
from constance import config
from django.db.models import F
from django.http import JsonResponse
from django.urls import path
from django.utils import timezone

from tests.learn.desk import models


def article(request, pk):
    found = models.Article.objects.get(pk=pk)
    if request.method == "PATCH":
        found.title = json.loads(request.body)["title"]
        found.save()
        return JsonResponse({})
    return JsonResponse({"title": found.title, "page_size": config.PAGE_SIZE})


def page_size(request):
    config.PAGE_SIZE = json.loads(request.body)["size"]
    return JsonResponse({})


def purge(request):
    LogEntry.objects.all().delete()
    return JsonResponse({})


def tracked(view):
    def wrapper(request, **kwargs):
        models.Key.objects.update(pinged=timezone.now())
        models.Hit.objects.create(path=request.path)
        return view(request, json.loads(request.body or "{}"), **kwargs) or JsonResponse({})

    return wrapper


def follow_up(pk, what, note=None):
    models.Breadcrumb.objects.create(ticket_id=pk, what=what)
    models.Notification.objects.create(ticket_id=pk)
    models.BillingEvent.objects.create(ticket_id=pk, amount=1)
    if note:
        models.Comment.objects.create(ticket_id=pk, body=note)


@tracked
def ticket(request, given, pk):
    row = models.Ticket.objects.filter(pk=pk)
    if request.method == "GET":
        row.update(views=F("views") + 1)
        row.filter(read_at=None).update(read_at=timezone.now())
        return
    note = given.pop("note", None)
    row.update(**given or {"binned": True}, edition=F("edition") + 1)
    models.TicketRevision.objects.create(ticket_id=pk, content=row.values("title").get())
    follow_up(pk, request.method, note)


@tracked
def tray(request, given):
    models.Tray.objects.get_or_create()
    return JsonResponse({}, status=404)  # it is empty


@tracked
def pick(request, given, pk):
    models.TrayItem.objects.create(tray=models.Tray.objects.get_or_create()[0], ticket_id=pk)
    follow_up(pk, "picked", given.get("note"))


@tracked
def remind(request, given, pk):
    models.Notification.objects.create(ticket_id=pk)


@tracked
def draft(request, given, pk):
    models.Ticket.objects.filter(pk=pk).update(priority=given["priority"], edition=F("edition") + 1)
    models.TicketRevision.objects.create(ticket_id=pk, content={"title": given["title"].upper()})


urlpatterns = [
    path("articles/<int:pk>/", article),
    path("page-size/", page_size),
    path("tray/", tray),
    path("purge/", purge),
    path("tickets/<int:pk>/", ticket),
    *(
        path(f"tickets/<int:pk>/{name}/", view)
        for name, view in {"pick": pick, "remind": remind, "draft": draft}.items()
    ),
]
