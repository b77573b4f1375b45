from importlib import import_module

from django.http import JsonResponse
from django.http.response import HttpResponseBase
from django.urls import path


def do(request, area, name):
    result = getattr(import_module(f"tests.containment.host.areas.{area}"), name)(request)
    return result if isinstance(result, HttpResponseBase) else JsonResponse({"result": result})


urlpatterns = [path("do/<area>/<name>", do)]
