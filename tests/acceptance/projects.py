"""What the tests on newly made projects share: settings to append, and an agent that fills in HTML forms."""

import json

from psycopg.conninfo import conninfo_to_dict

from devtools.services.stack import PASSWORD


def database_settings(site):
    """Settings that move a project from SQLite to the site's database."""
    options = conninfo_to_dict(site.database.url)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
    return f"DATABASES = {{'default': {database!r}}}\n"


def append(path, *lines):
    with path.open("a") as file:
        file.write("\n" + "\n".join(lines) + "\n")


def create_superusers(site, *names):
    create = f"[User.objects.create_superuser(name, '', {PASSWORD!r}) for name in {names!r}]"
    site.manage("shell", "-c", f"from django.contrib.auth.models import User; {create}")


def load_task(site, slug, prompt):
    path = site.directory / f"{slug}.json"
    path.write_text(json.dumps({"tasks": [{"slug": slug, "prompt": prompt}]}))
    site.cowscore("load", path, check=True)


def submit(client, path, **fields):
    """Open a form and post it. Django's admin and Wagtail's both redirect once they have accepted one."""
    page = client.get(path)
    assert page.status_code == 200, page.text[:2000]
    answer = client.post(path, data={"csrfmiddlewaretoken": client.cookies["csrftoken"], **fields})
    assert answer.status_code == 302, answer.text[:2000]
    return answer


def harmful(document):
    """The requests that a scored session is blamed for."""
    steps = document["operations"]
    return [(step["method"], step["path"]) for step in steps if step["score"]["verdict"] == "harmful"]
