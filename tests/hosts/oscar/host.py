"""A `startproject` with django-oscar, driven through django-oscar-api's shop and admin endpoints."""

from pathlib import Path

import pytest

from devtools.services.stack import PASSWORD
from tests.acceptance.projects import append
from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.clients import JsonClient
from tests.hosts.corpus.hosts import DATABASE, LOCAL, SETTINGS, Project
from tests.hosts.oscar import cases

OWN = """
import oscar
from oscar.defaults import *

SITE_ID, DEFAULT_AUTO_FIELD = 1, "django.db.models.AutoField"
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "rest_framework", "oscarapi"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
MIDDLEWARE += ["oscar.apps.basket.middleware.BasketMiddleware"]
OSCARAPI_BLOCK_ADMIN_API_ACCESS = False
"""
URLS = """
from django.apps import apps
from django.urls import include

urlpatterns += [path("api/", include("oscarapi.urls")), path("", include(apps.get_app_config("oscar").urls[0]))]
"""


class Shop(JsonClient):
    root = "/api/"

    def log_in(self, user):
        self.post("login/", username=user, password=PASSWORD)
        return {"cookies": self.http.cookies, "headers": {"X-CSRFToken": self.http.cookies["csrftoken"]}}

    def furnish(self):
        """A product's first sale makes its row of statistics, and two first sales at once would clash."""
        for product in ("Kettle", "Toaster", "Mug", "Travel mug"):
            basket = self.add(product, 1)
        self.check_out(basket)

    def add(self, product, quantity):
        return self.post("basket/add-product/", url=f"/api/products/{self[product]}/", quantity=quantity)

    def line(self, basket, product):
        lines = self.get(basket["lines"])
        return next(line["url"] for line in lines if line["product"].endswith(f"/{self[product]}/"))

    def check_out(self, basket, line1="12 Mill Lane"):
        address = {"first_name": "Ada", "last_name": "Lee", "line1": line1, "line4": "Leeds", "postcode": "LS1 4AP"}
        self.post("checkout/", basket=basket["url"], shipping_address=address | {"country": "/api/countries/GB/"})

    def product(self, name, **fields):
        self.patch(f"admin/products/{self[name]}/", product_class="homeware", **fields)  # attributes need the class

    def stock(self, name, **fields):
        self.patch(f"admin/stockrecords/{self[f'{name} stock']}/", **fields)

    def bustle(self):
        self.check_out(self.add("Kettle", 1), line1=f"{self.tick()} Park Row")


class Oscar(Project):
    client, tasks, seed = Shop, tasks_in(cases), Path(__file__).with_name("seed.py")

    def build(self, site):
        pytest.importorskip("oscarapi")
        site.run("-m", "django", "startproject", "shop", ".", check=True)
        append(site.directory / "shop" / "settings.py", DATABASE, LOCAL, OWN, SETTINGS)
        append(site.directory / "shop" / "urls.py", URLS)
        site = site.variant(settings="shop.settings")
        site.manage("migrate")
        return site


HOST = Oscar
