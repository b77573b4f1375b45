"""Promotion on a shop that we did not write: django-oscar with django-oscar-api, and nothing but settings added."""

import json

import pytest

from devtools import ROOT
from devtools.services.stack import PASSWORD
from tests.acceptance.projects import append, create_superusers, database_settings

pytest.importorskip("oscarapi")

SETTINGS = """
import os

import oscar
from oscar.defaults import *

ALLOWED_HOSTS, SITE_ID, DEFAULT_AUTO_FIELD = ["127.0.0.1"], 1, "django.db.models.AutoField"
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "rest_framework", "oscarapi", "cowscore_django"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
OSCAR_ALLOW_ANON_CHECKOUT = True
MIDDLEWARE = ["cowscore_django.middleware.AgentSessionMiddleware", *MIDDLEWARE]
MIDDLEWARE += ["oscar.apps.basket.middleware.BasketMiddleware"]
COWSCORE = {
    "API_KEY": os.environ["COWSCORE_API_KEY"],
    "RERUN": True,
    "RECOMPUTED": ["partner.StockRecord.num_allocated", "analytics.ProductRecord"],
}
"""
URLS = """
from django.apps import apps
from django.urls import include

urlpatterns += [path("api/", include("oscarapi.urls")), path("", include(apps.get_app_config("oscar").urls[0]))]
"""
STOCK = """
from oscar.test.factories import create_product
kind = create_product(title="Kettle", price=20, num_in_stock=50).product_class
kind.requires_shipping = False
kind.save()
"""


@pytest.fixture(scope="module")
def oscar(module_launch, tmp_path_factory):
    directory = tmp_path_factory.mktemp("oscar")
    site = module_launch.site(empty=True, directory=directory, env={"PYTHONPATH": str(ROOT)})
    site.run("-m", "django", "startproject", "shop", ".", check=True)
    append(directory / "shop" / "settings.py", database_settings(site), SETTINGS)
    append(directory / "shop" / "urls.py", URLS)
    site = site.variant(settings="shop.settings")
    site.manage("migrate")
    create_superusers(site, "ada")
    site.manage("shell", "-c", STOCK)
    return module_launch.server(site)


def buy(server, session=None, user=None):
    shopper = server.client(user=None, session=session)

    def post(path, **body):
        headers = {"X-CSRFToken": shopper.cookies.get("csrftoken", "")}
        response = shopper.post(f"/api/{path}/", json=body, headers=headers)
        assert response.is_success, response.text
        return response.content and response.json()

    if user:
        post("login", username=user, password=PASSWORD)
    [product] = shopper.get("/api/products/").json()
    basket = shopper.get("/api/basket/").json()
    post("basket/add-product", url=product["url"], quantity=1)
    order = post("checkout", basket=basket["url"], guest_email="guest@example.com")
    if session:
        server.control.finish(session)
    return order["number"]


def promote(server, session, *options):
    return json.loads(server.site.cowscore("promote", session, "--json", *options).stdout)


@pytest.mark.parametrize("user", [None, "ada"])
def test_a_checkout_promotes_after_another_shopper_has_bought_the_same_product(oscar, user):
    query = oscar.site.database.query
    number = buy(oscar, session := oscar.control.open(), user)
    buy(oscar)
    promotion = promote(oscar, session)
    assert (promotion["method"], promotion["conflicts"]) == ("rerun", [])
    assert query("SELECT total_incl_tax FROM order_order WHERE number = %s", [number]) == [(20,)]
    assert query("SELECT num_allocated FROM partner_stockrecord") == query("SELECT count(*) FROM order_order")


def test_a_checkout_is_stopped_after_its_price_has_changed(oscar, unchanged):
    database = oscar.site.database
    number = buy(oscar, session := oscar.control.open())
    database.query("UPDATE partner_stockrecord SET price = 1998")
    with unchanged(database):
        refusal = promote(oscar, session)
    differences = [(each["kind"], each["column"], each["agent"], each["production"]) for each in refusal["conflicts"]]
    assert ("differs", "total_incl_tax", "20.00", "1998.00") in differences
    assert promote(oscar, session, "--accept", refusal["digest"])["status"] == "promoted"
    assert database.query("SELECT total_incl_tax FROM order_order WHERE number = %s", [number]) == [(1998,)]
    database.query("UPDATE partner_stockrecord SET price = 20")
