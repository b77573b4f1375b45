"""Tell storages apart, and find one again in another process."""

import os
import pickle
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.files.storage import FileSystemStorage, storages
from django.db.models import FileField
from django.utils.module_loading import import_string

from cowscore_django.effects.record import PICKLE, class_path


def place(storage: Any) -> tuple[str, str]:
    """Where its files are. Two storages may reach the same ones."""
    location = str(getattr(storage, "location", ""))
    if isinstance(storage, FileSystemStorage):
        return "disk", location
    bucket = getattr(storage, "bucket_name", None) or getattr(storage, "azure_container", None)
    return str(bucket or class_path(storage)), location


def holds_static_files(storage: Any) -> bool:
    folders = [settings.STATIC_ROOT, *(f[1] if isinstance(f, list | tuple) else f for f in settings.STATICFILES_DIRS)]
    folders += [os.path.join(app.path, "static") for app in apps.get_app_configs()]
    known = {os.path.abspath(folder) for folder in folders if folder}
    return place(storage)[1] in known or recipe(storage).get("alias") == "staticfiles"


def recipe(storage: Any) -> dict[str, Any]:
    """How to find this storage again. By name where possible, so that its credentials stay in the settings."""
    for alias, options in settings.STORAGES.items():
        if import_string(options["BACKEND"]) is type(storage) and place(storages[alias]) == place(storage):
            return {"alias": alias}
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, FileField) and field.storage is storage:
                return {"model": model._meta.label, "field": field.name}
    args, kwargs = getattr(storage, "_constructor_args", ((), {}))
    with suppress(pickle.PicklingError, TypeError, AttributeError):
        return {"path": class_path(storage), "arguments": pickle.dumps((args, kwargs), PICKLE)}
    return {"path": class_path(storage), "arguments": pickle.dumps(((), {}), PICKLE)}


def find(recipe: dict[str, Any]) -> Any:
    if "alias" in recipe:
        return storages[recipe["alias"]]
    if "model" in recipe:
        return apps.get_model(recipe["model"])._meta.get_field(recipe["field"]).storage
    args, kwargs = pickle.loads(recipe["arguments"])
    return import_string(recipe["path"])(*args, **kwargs)
