"""POST /do/<action>/<model>/<name>/ calls the function below of that name, with the body as its keywords."""

import json

from django.apps import apps
from django.db import connection, transaction
from django.db.models import F
from django.http import JsonResponse
from django.urls import path
from mptt.models import MPTTModel

from cowscore_django import promote_session
from cowscore_django.promotion import Refused
from tests.promotion.depot.models import Note, Ownership, Part, Person, Product


def add(model, name, under=None):
    parent = under and model.objects.get(name=under)
    if issubclass(model, MPTTModel):
        model.objects.create(name=name, **{model._mptt_meta.parent_attr: parent})
    else:
        (parent.add_child if parent else model.add_root)(name=name)


def move(model, name, under):
    node, parent = model.objects.get(name=name), model.objects.get(name=under)
    (node.move_to if issubclass(model, MPTTModel) else node.move)(parent, "last-child")


def delete(model, name):
    model.objects.get(name=name).delete()


def outline(model, name):
    """Each node's path, going by the package's numbering alone. Fails if that disagrees with itself."""
    found = {node.name: [each.name for each in node.get_ancestors()] for node in model.objects.all()}
    if issubclass(model, MPTTModel):
        for node in model.objects.all():
            parent = getattr(node, model._mptt_meta.parent_attr)
            assert found[node.name][-1:] == ([parent.name] if parent else [])
    for node in model.objects.all():
        assert node.get_descendant_count() == sum(node.name in above for above in found.values())
    return sorted("/".join([*above, name]) for name, above in found.items())


def edit(model, name, **values):
    row = model.objects.get(name=name)
    for field, value in values.items():
        related = model._meta.get_field(field).related_model
        setattr(row, field, related.objects.get(name=value) if related else value)
    row.save()


def set_column(model, name, **values):
    model.objects.filter(name=name).update(**values)


def take(model, name, what, amount, how="F"):
    rows = model.objects.filter(name=name)
    if how == "save":
        edit(model, name, **{what: getattr(rows.get(), what) - amount})
    elif how == "sql":
        with connection.cursor() as cursor:
            cursor.execute("update depot_product set city = 'a, b', stock = stock - %s where name = %s", [amount, name])
    else:
        rows.filter(**{f"{what}__gte": amount} if how == "guarded" else {}).update(**{what: F(what) - amount})


def sell(model, name):
    edit(model, name, sold=True)
    Part.objects.create(name="receipt")


def link(model, name, how, people, of="buyers"):
    row, people = model.objects.get(name=name), list(Person.objects.filter(name__in=people))
    if how == "redo softly":
        Ownership.objects.filter(product=row, deleted=False).update(deleted=True)
        Ownership.objects.bulk_create(Ownership(product=row, person=person) for person in people)
    elif how in ("set", "redo"):
        getattr(row, of).set(people, clear=how == "redo")
    else:
        getattr(getattr(row, of), how)(*people)
    list(getattr(row, of).values_list("pk"))  # as a serializer does for the response


def buy_only(model, name, product):
    model.objects.get(name=name).bought.set(Product.objects.filter(name=product))


def note(model, name):
    Note.objects.create(about=model.objects.get(name=name))


def do(request, action, model, name):
    with transaction.atomic():
        result = globals()[action](apps.get_model("depot", model), name, **json.loads(request.body))
    return JsonResponse(result, safe=False)


def promote(request):
    try:
        return JsonResponse(promote_session(**json.loads(request.body)).as_json())
    except Refused as refusal:
        return JsonResponse(refusal.promotion.as_json(), status=409)


urlpatterns = [path("do/<action>/<model>/<name>/", do), path("promote/", promote)]
