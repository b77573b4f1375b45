"""The first rows. Runs in the host's shell."""

import json
import os

from django.contrib.auth.models import User
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.core.loading import get_model

for name in ("ada", "bob", "cleo"):
    User.objects.create_superuser(name, f"{name}@example.com", os.environ["SEED_PASSWORD"])
get_model("address", "Country").objects.create(iso_3166_1_a2="GB", printable_name="UK", is_shipping_country=True)
kind = get_model("catalogue", "ProductClass").objects.create(name="Homeware", slug="homeware")
for code in ("colour", "material"):
    kind.attributes.create(name=code, code=code, type="text")
rows = {"partner": get_model("partner", "Partner").objects.create(name="Depot")}
for name in ("Kitchen", "Kitchen > Appliances", "Kitchen > Tableware", "Garden"):
    create_from_breadcrumbs(name)
for name in ("Kettle", "Toaster", "Mug", "Travel mug", "Teapot", "Tray", "Jug 2019", "Pan 2019", "Wok 2019"):
    upc = name.upper().replace(" ", "-")
    product = rows[name] = kind.products.create(title=name, upc=upc)
    product.attr.colour, product.attr.material = "white", "steel"
    product.save()
    stock = {"partner": rows["partner"], "partner_sku": upc, "price": 20, "num_in_stock": 5000}
    rows[f"{name} stock"] = product.stockrecords.create(**stock)
print(json.dumps({name: row.pk for name, row in rows.items()}))
