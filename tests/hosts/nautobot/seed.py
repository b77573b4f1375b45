"""The first rows. Runs in the host's shell."""

import json

from django.contrib.contenttypes.models import ContentType
from nautobot.dcim.models import Device, DeviceType, InterfaceTemplate, Location, LocationType, Manufacturer, Rack
from nautobot.extras.models import CustomField, Role, Status, Tag
from nautobot.ipam.models import VLAN, Prefix
from nautobot.users.models import Token, User

rows = {status.name: status for status in Status.objects.all()}
active = {"status": rows["Active"]}
device, rack = (ContentType.objects.get_for_model(model) for model in (Device, Rack))


def for_devices(row):
    row.content_types.add(device)
    return row


site = for_devices(LocationType.objects.create(name="Site"))
site.content_types.add(rack)
rows["Leeds"] = Location.objects.create(name="Leeds", location_type=site, **active)
for name in ("R1", "R2"):
    rows[name] = Rack.objects.create(name=name, location=rows["Leeds"], **active)
rows["model"] = DeviceType.objects.create(manufacturer=Manufacturer.objects.create(name="Acme"), model="S-48")
for name in ("eth0", "eth1"):
    InterfaceTemplate.objects.create(device_type=rows["model"], name=name, type="1000base-t")
rows["role"] = for_devices(Role.objects.create(name="Switch"))
for name in ("core", "monitored", "pci"):
    rows[name] = for_devices(Tag.objects.create(name=name))
for key in ("owner", "contract"):
    for_devices(CustomField.objects.create(label=key.title(), key=key, type="text"))
for name in ("core-1", "core-2", "edge-1", "edge-2", "lab-1", "lab-2", "lab-3"):
    place = {"device_type": rows["model"], "role": rows["role"], "location": rows["Leeds"]}
    fields = {"owner": "netops", "contract": "C-100"}
    rows[name] = Device.objects.create(name=name, _custom_field_data=fields, **place, **active)
    rows.update({f"{name} {port.name}": port for port in rows[name].interfaces.all()})
    if name.startswith("core"):
        rows[name].tags.add(rows["core"])
for network in ("192.0.2.0/24", "198.51.100.0/24"):
    rows[network] = Prefix.objects.create(prefix=network, **active)
for vid, name in [(90, "old-voice"), (91, "old-video")]:
    rows[name] = VLAN.objects.create(vid=vid, name=name, **active)

ids = {name: str(row.pk) for name, row in rows.items()}
for name in ("ada", "bob", "cleo"):
    ids[f"{name}'s key"] = Token.objects.create(user=User.objects.create_superuser(name)).key
print(json.dumps(ids))
