"""The users, and the keys of what Saleor's migrations made. Runs in the host's shell."""

import json
import os

from graphene import Node
from saleor.account.models import Group, User
from saleor.channel.models import Channel
from saleor.warehouse.models import Warehouse

every_channel = Group.objects.create(name="Every channel", restricted_access_to_channels=False)
for name in ("ada", "bob", "cleo"):
    user = User(email=f"{name}@example.com", is_staff=True, is_superuser=True, is_confirmed=True)
    user.set_password(os.environ["SEED_PASSWORD"])
    user.save()
    user.groups.add(every_channel)
rows = {"channel": Channel.objects.get(), "warehouse": Warehouse.objects.get()}
print(json.dumps({name: Node.to_global_id(type(row).__name__, row.pk) for name, row in rows.items()}))
