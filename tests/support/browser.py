"""Playwright on the system's Chromium."""

import contextlib

import pytest

from devtools import programs
from devtools.services.stack import PASSWORD

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Per module, because Playwright keeps an event loop running in this thread for as long as it is open."""
    from playwright.sync_api import sync_playwright

    chromium = programs.chromium()
    if not chromium:
        pytest.fail("Chromium was not found. Run `make setup`, or set CHROMIUM to its path.", pytrace=False)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Django mistakes that loop for an async caller
        with contextlib.closing(playwright.chromium.launch(executable_path=chromium, args=QUIET)) as browser:
            yield browser


@pytest.fixture
def new_page(browser, request):
    """Pages with cookies of their own. A script error in one fails the test."""
    errors = []
    with contextlib.ExitStack() as contexts:

        def new_page(user="admin", server=None, **options):
            server = server or request.getfixturevalue("server")
            options = {"base_url": server.url, "viewport": {"width": 1360, "height": 900}, **options}
            context = contexts.enter_context(contextlib.closing(browser.new_context(**options)))
            if user:
                context.add_cookies([{"name": "sessionid", "value": log_in(server, user), "url": server.url}])
            page = context.new_page()
            page.on("pageerror", errors.append)
            return page

        yield new_page
    assert not errors


@pytest.fixture
def page(new_page, server):
    return new_page()


def log_in(server, user, password=PASSWORD):
    """The value of a session cookie for a seed user. Changes django_session, and no other table."""
    database = server.site.database
    [(last_login,)] = database.query("SELECT last_login FROM auth_user WHERE username = %s", [user])
    client = server.client(user=None)
    client.get("/accounts/login/")
    form = {"username": user, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post("/accounts/login/", data=form).status_code == 302, f"{user} could not log in"
    database.query("UPDATE auth_user SET last_login = %s WHERE username = %s", [last_login, user])
    return client.cookies["sessionid"]
