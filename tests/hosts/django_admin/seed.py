"""The first rows. Runs in the host's shell."""

import json
import os

from django.contrib.auth.models import Group, User

from tests.hosts.django_admin.office.models import Customer, Invoice, Product, Setting

password = os.environ["SEED_PASSWORD"]
rows = {name: User.objects.create_superuser(name, f"{name}@example.com", password) for name in ("ada", "bob", "cleo")}
for name in ("Support", "Support leads"):
    rows[name] = Group.objects.create(name=name)
for name in ("Acme", "Acme Labs", "Birch", "Cedar", "Cedar Hill", "Walk-in"):
    rows[name] = Customer.objects.create(
        name=name,
        email=f"{name.lower().replace(' ', '.')}@example.com",
        address="1 High Street\nLeeds",
        preferences={"language": "en", "paper": True, "terms": 30},
    )
for name, price in [("Desk", 200), ("Chair", 80), ("Lamp", 20), ("Lamp shade", 20)]:
    rows[name] = Product.objects.create(name=name, price=price, stock=50, description="Sturdy.\nShips flat.")
for name in ("Birch 1", "Birch 2", "Birch 3", "Cedar 1", "Cedar Hill 1"):
    rows[name] = Invoice.objects.create(customer=rows[name[:-2]], due="2040-01-15", memo="Net 30.\nThank you.")
for key in ("legacy_export", "legacy_import"):
    Setting.objects.create(key=key, value="on")
print(json.dumps({name: row.pk for name, row in rows.items()}))
