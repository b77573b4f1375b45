"""Redis itself, channel layers, cacheops and S3."""

import json
import os

from asgiref.sync import async_to_sync
from django.apps import apps


def configure(settings):
    url = settings["REDIS_URL"]
    settings["INSTALLED_APPS"] += ["cacheops"]
    settings["CACHEOPS_REDIS"] = url
    settings["CACHEOPS"] = {"host.cachedproduct": {"ops": "all", "timeout": 600, "cache_on_save": True}}
    settings["CHANNEL_LAYERS"] = {
        "default": {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": {"hosts": [url]}},
        "pubsub": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [url]}},
    }
    bucket = {"bucket_name": "files", "endpoint_url": os.environ["HOST_S3"], "access_key": "a", "secret_key": "b"}
    settings["STORAGES"] = {
        "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
        "s3": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {**bucket, "region_name": "us-east-1"}},
    }


def redis(request):
    from django_redis import get_redis_connection

    return repr(get_redis_connection().execute_command(*json.loads(request.GET["command"])))


def redis_async(request):
    from redis.asyncio import Redis

    async def count():
        async with Redis.from_url(os.environ["REDIS_URL"]) as client, client.pipeline() as pipeline:
            return [await client.incr("async"), await pipeline.incr("async").exists("absent").execute()]

    return async_to_sync(count)()


def message(request):
    from channels.layers import get_channel_layer

    async_to_sync(get_channel_layer(request.GET["layer"]).send)("desk", {"type": "ring", "token": "hunter2-hunter2"})


def price(request):
    products = apps.get_model("host", "CachedProduct").objects
    product, _ = products.get_or_create(name="lamp", defaults={"price": 100})
    if "to" in request.GET:
        product.price = int(request.GET["to"])
        product.save()
    return [products.get(pk=product.pk).price, products.filter(price__gt=50).count()]


def s3(request):
    from django.core.files.base import ContentFile
    from django.core.files.storage import storages

    storage = storages["s3"]
    if "save" in request.GET:
        storage.save(request.GET["save"], ContentFile(request.GET["save"].encode()))
    if "delete" in request.GET:
        storage.delete(request.GET["delete"])
    return {name: storage.open(name).read().decode() for name in storage.listdir("")[1]}
