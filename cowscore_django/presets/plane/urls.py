from importlib import import_module

from django.contrib import admin
from django.urls import path

_plane = import_module("plane.urls")

handler404 = _plane.handler404
urlpatterns = [path("api/admin/", admin.site.urls), *_plane.urlpatterns]
