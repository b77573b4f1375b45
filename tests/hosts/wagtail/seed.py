"""The first rows. Runs in the host's shell."""

import json
import os

from django.contrib.auth.models import Group, User
from home.models import HomePage

rows = {"home": HomePage.objects.get(), **{group.name: group for group in Group.objects.all()}}
for name in ("ada", "bob", "cleo", "dan", "dana"):
    create = User.objects.create_user if name.startswith("dan") else User.objects.create_superuser
    details = {"first_name": name.title(), "last_name": "Lee"}
    rows[name] = create(name, f"{name}@example.com", os.environ["SEED_PASSWORD"], **details)
rows["Editors"].user_set.add(rows["dan"], rows["dana"])
for parent, slugs in {
    "home": ["company", "community", "careers", "team", "contact", "contact-sales", "pricing", "news", "notices"],
    "news": ["spring-2019", "summer-2019", "winter-2019", "spring-2020"],
}.items():
    for slug in slugs:
        rows[slug] = rows[parent].add_child(instance=HomePage(title=slug.replace("-", " ").title(), slug=slug))
        rows[slug].save_revision(user=rows["cleo"]).publish()
print(json.dumps({name: row.pk for name, row in rows.items()}))
