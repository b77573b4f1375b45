"""What Django itself offers."""

from django.apps import apps


def note(text):
    return apps.get_model("host", "Note").objects.create(text=text)


def row(request):
    return note("from a view").text


def mail(request):
    from django.core.mail import send_mail

    return send_mail("Hello", "From a view", "app@example.com", ["someone@example.com"])


def cache(request):
    from django.core.cache import cache

    cache.set("greeting", "hello")
    return cache.get("greeting")


def upload(request):
    from django.core.files.base import ContentFile
    from django.core.files.storage import default_storage

    return default_storage.save("hello.txt", ContentFile(b"hello"))
