import json

from django.apps import apps
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.http import JsonResponse
from django.urls import path

from cowscore_django import promote_session
from cowscore_django.promotion import Refused
from tests.promotion.shop.models import Booking, Item, Note


def no_overlap(promotion):
    for change in promotion.changes:
        if change.model == "shop.Booking" and change.action == "insert":
            starts, ends = change.after["starts"], change.after["ends"]
            if Booking.objects.filter(starts__lt=ends, ends__gt=starts).count() > 1:
                return f"{starts} to {ends} is taken."


def perform(verb, model, pk, values):
    manager = apps.get_model("shop", model).objects
    rows = manager.filter(pk=pk)
    if verb == "create":
        manager.create(pk=pk, **values)
    elif verb == "update":
        rows.update(**values)
    elif verb == "delete":
        rows.delete()
    elif verb == "mark up":
        Item.objects.filter(shelf=pk).update(price=F("price") + 1)
    elif verb == "move all":
        with connection.cursor() as cursor:
            cursor.execute("UPDATE shop_item SET shelf_id = %s WHERE shelf_id = %s", [values["to"], pk])
    elif (row := rows.first()) is None:
        return
    elif verb == "tag":
        row.tags.set(values["tags"])
    elif verb == "note":
        Note.objects.create(about=row)
    elif verb == "swap" and (other := manager.filter(pk=values["with"]).first()):
        for target, code in ((row, "spare"), (other, row.code), (row, other.code)):
            manager.filter(pk=target.pk).update(code=code)


def do(request):
    try:
        with transaction.atomic():
            for step in json.loads(request.body):
                perform(*step)
    except IntegrityError:
        return JsonResponse({}, status=400)
    return JsonResponse({})


def promote(request):
    try:
        return JsonResponse(promote_session(**json.loads(request.body)).as_json())
    except Refused as refusal:
        return JsonResponse(refusal.promotion.as_json(), status=409)


urlpatterns = [path("do/", do), path("promote/", promote)]
