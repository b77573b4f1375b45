"""What we change in other people's code, and when."""

import json
import re

from devtools import ROOT

OPTIONAL = """
import aiohttp, botocore.credentials, botocore.endpoint, celery.app.control, celery.app.task, django_redis.cache, httpx
import django_tasks.backends.base, requests, rest_framework.throttling, smtplib, urllib.request
"""
# Found without asking `hooks`: every function of ours that sits on someone else's class or module.
FIND = """
import inspect, json, os, sys, cowscore_django
ours, found = os.path.dirname(cowscore_django.__file__), set()
for name, module in list(sys.modules.items()):
    classes = [each for each in vars(module).values() if type(each) in (type, __import__("abc").ABCMeta)]
    for owner in [module, *classes] if not name.startswith(("cowscore_django", "evalsite", "__main__")) else ():
        for member in list(vars(owner).values()):
            member = member.fget if type(member) is property else member
            member = member.__func__ if type(member) in (staticmethod, classmethod) else member
            if type(member) is type(lambda: 0) and member.__code__.co_filename.startswith(ours):
                found.add(owner)
from cowscore_django import hooks
names = lambda owner: [hooks._name_of(each) for each in getattr(owner, "__mro__", [owner])]
subclasses = lambda owner: owner.__subclasses__() if isinstance(owner, type) else []
unlisted = [names(o)[0] for o in found if not any(hooks.patched & set(names(e)) for e in [o, *subclasses(o)])]
finders = [type(each).__module__ for each in sys.meta_path if type(each).__module__.startswith("cowscore")]
print(json.dumps({"found": len(found), "unlisted": unlisted, "listed": sorted(hooks.patched), "finders": finders}))
"""
WRAPPED_FIRST = """
import functools, django
from django.db.utils import ConnectionHandler
original = ConnectionHandler.__getitem__
ConnectionHandler.__getitem__ = functools.wraps(original)(lambda self, alias: original(self, alias))
django.setup()
"""
WRITE = """
from cowscore_django import open_session, operation
from django.contrib.auth.models import Group
session = open_session()
with operation(session):
    Group.objects.create(name="Inside")
print(session.operations.get().changes.count())
"""


def patches(site):
    return json.loads(site.run("-c", f"import django; django.setup(){OPTIONAL}{FIND}", check=True).stdout)


def test_the_architecture_page_lists_every_patch(site):
    seen = patches(site)
    section = (ROOT / "docs/architecture.md").read_text().split("\n## Patches\n")[1].split("\n## ")[0]
    words = set(re.findall(r"\w+", section))
    assert seen["found"] >= len(seen["listed"]) > 20
    assert seen["unlisted"] == []
    assert [name for name in seen["listed"] if name.rpartition(".")[2] not in words] == []


def test_nothing_is_patched_while_sessions_are_off(site):
    assert patches(site.variant({"ENABLED": False})) == {"found": 0, "unlisted": [], "listed": [], "finders": []}


def test_a_test_may_switch_sessions_on_later(site, unchanged):
    switch = "import django; django.setup(); from django.test import override_settings as o; o(COWSCORE={}).enable()"
    with unchanged():
        assert site.variant({"ENABLED": False}).run("-c", switch + WRITE, check=True).stdout == "1\n"


def test_another_librarys_wrapper_is_not_taken_for_ours(site, unchanged):
    with unchanged():
        assert site.run("-c", WRAPPED_FIRST + WRITE, check=True).stdout == "1\n"


def test_a_bad_setting_lets_the_site_start_so_that_a_check_can_explain_it(site):
    done = site.variant({"LIMITS": {"row": 5}}).manage("check", check=False)
    assert "cowscore.E002" in done.stderr
    assert "Traceback" not in done.stderr
