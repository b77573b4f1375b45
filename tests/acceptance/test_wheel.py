"""The README, followed in a new environment and a new Django project outside the checkout. Needs a package index."""

import os
import re
import subprocess
import sys
import textwrap
import zipfile
from uuid import uuid4

import pytest

from devtools import ROOT
from devtools.services import Process, free_port, wait_until
from devtools.services.clients import Control, client
from devtools.services.stack import PASSWORD
from tests.acceptance.projects import append, create_superusers, database_settings, harmful, load_task, submit

CELERY = """
from celery import Celery

app = Celery("shop")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
"""
PSYCOPG2_VIEW = """
from django.db import connection
from django.http import JsonResponse
from cowscore_django import current_session, hooks
from cowscore_django.promotion import Refused

def count(request):
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM auth_user WHERE id IN %s", [(1, 2)])  # psycopg 3 refuses this
        [(users,)] = cursor
    return JsonResponse({"users": users, "session": current_session(), "patched": list(hooks.patched)})

urlpatterns.append(path("count/", count))
"""
# Every module must import with the declared dependencies alone. These three come from an extra, pytest and Plane.
IMPORT_EVERYTHING = """
import importlib, pkgutil, cowscore_django
for module in pkgutil.walk_packages(cowscore_django.__path__, "cowscore_django."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        assert error.name in ("openai", "mcp", "inspect_ai", "pytest", "plane"), (module.name, error)
"""
ADD_GROUP = "/admin/auth/group/add/"


def pip(python, *arguments):
    done = subprocess.run([python, "-m", "pip", *arguments], cwd=python.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    return directory / "bin" / "python"


@pytest.fixture(scope="module")
def wheel(python, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    pip(python, "wheel", "--no-deps", "--wheel-dir", directory, ROOT)
    [path] = directory.iterdir()
    return path


def install(python, *sources):
    pip(python, "uninstall", "--yes", "cowscore-django", "psycopg", "psycopg-binary")
    pip(python, "install", "--no-compile", *sources)


def readme_blocks(language, section=""):
    text = (ROOT / "README.md").read_text()
    if section:
        text = text.split(f"## {section}\n")[1].split("\n## ")[0]
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)]


def new_project(launch, python, directory):
    site = launch.site(empty=True, python=python, directory=directory, env={"PYTHONPATH": ""})
    site.run("-m", "django", "startproject", "shop", ".", check=True)
    append(directory / "shop" / "settings.py", database_settings(site), readme_blocks("python")[0])
    return site.variant(settings="shop.settings")


@pytest.fixture
def runserver():
    """Django's own server, since the new environment has no other."""
    started = []

    def runserver(site):
        address = f"127.0.0.1:{free_port()}"
        command = [site.python, "manage.py", "runserver", "--noreload", address]
        started.append(Process(site.workspace, "runserver", command, cwd=site.directory, env=site.environ))
        started[-1].wait_for_log("Quit the server")
        return f"http://{address}"

    yield runserver
    for process in started:
        process.stop()


def do_the_job(site, url):
    """Record a reference, score a right and a wrong attempt, and look at the wrong one."""
    control = Control(client(url), site.api_key)
    before = site.database.checksums()

    def add_groups(session, *names):
        agent = client(url, session=session)
        submit(agent, "/admin/login/", username="owner", password=PASSWORD)
        for name in names:
            submit(agent, ADD_GROUP, name=name)
        return session

    reference = site.cowscore("open", "--task", "editors", "--reference", check=True).stdout.strip()
    site.cowscore("finish", add_groups(reference, "Editors"), check=True)
    right = control.score(add_groups(control.open(task="editors"), "Editors"))
    wrong = control.score(add_groups(control.open(task="editors"), "Editors", "Intruders"))

    assert right["score"]["passed"], right["score"]["feedback"]
    assert not wrong["score"]["passed"]
    assert harmful(wrong) == [("POST", ADD_GROUP)]
    assert wrong["operations"][-1]["score"]["verdict"] == "harmful"
    assert "Intruders" in site.cowscore("show", wrong["id"], check=True).stdout
    assert site.database.checksums() == before

    person = client(url)
    submit(person, "/admin/login/", username="owner", password=PASSWORD)
    page = person.get(f"/admin/cowscore/session/{wrong['id']}/change/").text
    assert "Intruders" in page
    styles = re.findall(r'href="(/static/cowscore/[^"]+)"', page)
    assert {person.get(style).status_code for style in styles} == {200}


@pytest.mark.slow
def test_the_wheel_has_the_whole_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "cowscore_django").rglob("*") if path.is_file())
    assert shipped == {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    assert "cowscore_django/py.typed" in shipped


@pytest.mark.slow
def test_a_psycopg2_site_keeps_its_driver_until_it_chooses_to_move(python, wheel, launch, runserver, tmp_path):
    install(python, wheel, "psycopg2-binary")
    site = new_project(launch, python, tmp_path)
    append(tmp_path / "shop" / "settings.py", f"COWSCORE = {{'API_KEY': {site.api_key!r}}}")
    append(tmp_path / "shop" / "urls.py", PSYCOPG2_VIEW)
    warning = site.manage("migrate").stderr
    assert "cowscore.W003" in warning
    assert "runs on psycopg2" in warning
    site.manage("shell", "-c", IMPORT_EVERYTHING)
    create_superusers(site, "owner")
    url = runserver(site)

    assert client(url).get("/count/").json() == {"users": 1, "session": None, "patched": []}
    person = client(url)
    submit(person, "/admin/login/", username="owner", password=PASSWORD)
    for model in ("session", "task", "run", "review", "auditentry"):
        assert person.get(f"/admin/cowscore/{model}/").status_code == 200
    control = Control(client(url), site.api_key)
    for refused in client(url, session=uuid4()).get("/count/"), control.request("POST", "sessions"):
        assert (refused.status_code, refused.json()["error"]) == (503, "disabled")
        assert "psycopg2" in refused.json()["detail"]
    for verb in ("doctor", "open"):
        done = site.cowscore(verb)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
    site.cowscore("uninstall", check=True)

    pip(python, "install", "--no-compile", "psycopg[binary]==3.2.*")  # the oldest that sessions run on
    assert "W003" not in site.manage("migrate").stderr
    load_task(site, "editors", "Add a group called Editors.")
    do_the_job(site, runserver(site))


@pytest.mark.slow
def test_from_a_wheel_with_a_celery_worker(python, wheel, launch, runserver, services, tmp_path):
    install(python, f"{wheel}[psycopg]")
    site = new_project(launch, python, tmp_path)
    append(
        tmp_path / "shop" / "settings.py",
        f"COWSCORE = {{'API_KEY': {site.api_key!r}}}",
        f"CELERY_BROKER_URL = {services.redis.url!r}",
        f"CELERY_BROKER_TRANSPORT_OPTIONS = {{'global_keyprefix': '{site.database.name}:'}}",
    )
    (tmp_path / "shop" / "celery.py").write_text(CELERY)
    append(tmp_path / "shop" / "__init__.py", "from .celery import app")
    site.manage("migrate")
    create_superusers(site, "owner")
    load_task(site, "editors", "Add a group called Editors.")
    worker = launch.worker(site, app="shop")

    do_the_job(site, runserver(site))
    wait_until(lambda: re.search(r"Task cowscore\S+ succeeded", worker.log), "the worker to have scored")
    site.manage("shell", "-c", IMPORT_EVERYTHING)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
@pytest.mark.slow
def test_the_quick_start_word_for_word_from_a_git_url(python, launch, tmp_path):
    install(python, f"cowscore-django[psycopg] @ git+file://localhost{ROOT}")
    site = new_project(launch, python, tmp_path)
    (tmp_path / "tasks.yaml").write_text(readme_blocks("yaml", "Quick start")[0])
    script = "".join(readme_blocks("sh", "Quick start"))
    environ = {**site.environ, "PATH": f"{python.parent}:{os.environ['PATH']}"}

    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"add Editors.*helpful.*add Intruders.*harmful", done.stdout, re.DOTALL), done.stdout
    assert site.database.query("SELECT name FROM auth_group") == []
