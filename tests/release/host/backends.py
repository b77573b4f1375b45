from django.conf import settings
from django.core.files.storage import FileSystemStorage
from django_redis.cache import RedisCache


class Redis(RedisCache):
    """Connects to REDIS_URL, whatever its LOCATION is."""

    def __init__(self, server, params):
        super().__init__(settings.REDIS_URL, params)


class Media(FileSystemStorage):
    """Keeps its files under the working directory. Django's own class would make this path absolute."""

    location = "media"
