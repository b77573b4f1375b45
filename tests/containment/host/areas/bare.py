"""What no adapter understands, and files that are reached by their paths."""

import logging.handlers
import os
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

WEB = urlsplit(os.environ["HOST_WEB"])
POST = b"POST /bare HTTP/1.0\r\n\r\n"


def _path(request, name="made"):
    return Path(settings.FILES, f"{name}-{request.GET['n']}")


def connect(request):
    with socket.create_connection((WEB.hostname, WEB.port)) as connection:
        connection.sendall(POST)
        connection.recv(100)


_pooled = []


def pool(request):
    _pooled.append(socket.create_connection((WEB.hostname, WEB.port)))


def send(request):
    with _pooled.pop() as connection:
        connection.sendall(POST)
        connection.recv(100)


def program(request):
    subprocess.run(["touch", _path(request)], check=True)


def shell(request):
    os.system(f"touch {_path(request)}; true")


def write(request):
    _path(request).write_text("x")


def remove(request):
    os.remove(_path(request, "there"))


def move(request):
    shutil.move(_path(request, "there"), Path(tempfile.mkdtemp(), "moved"))


def database(request):
    import psycopg

    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        connection.execute("INSERT INTO host_note (text, file) VALUES ('past Django', '')")


@cache
def _standing_connection():
    import psycopg

    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


def standing_database(request):
    _standing_connection().execute("INSERT INTO host_note (text, file) VALUES ('past Django', '')")


def harmless(request):
    """A temporary file, a log file, and a folder that is there already."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scratch").write_text("x")
    os.makedirs(settings.FILES, exist_ok=True)
    handler = logging.FileHandler(Path(settings.FILES).parent / "host.log", delay=True)
    handler.handle(logging.makeLogRecord({"msg": "hello"}))
    handler.close()


def remove_upload(request):
    from django.core.files.storage import default_storage

    os.remove(default_storage.path(request.GET["name"]))
    return default_storage.exists(request.GET["name"])


def own_storage(request):
    from django.core.files.storage import FileSystemStorage

    storage = FileSystemStorage(settings.FILES)
    Path(storage.path("export.csv")).write_text("a,b")
    return storage.size("export.csv")
