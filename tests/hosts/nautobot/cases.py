from tests.hosts.corpus.cases import Task, right, wrong


class RackDevice(Task):
    """Add the planned S-48 switch edge-3 in Leeds, at the front of rack R1 in position 10."""

    def add(self, api, name="edge-3", **fields):
        basics = {"device_type": api["model"], "role": api["role"], "location": api["Leeds"], "status": api["Planned"]}
        return api.post("dcim/devices/", basics | {"name": name} | fields)

    def place(self, api, rack="R1", position=10):
        return {"rack": api[rack], "position": position, "face": "front"}

    def reference(self, api):
        self.add(api, **self.place(api))

    def between(self, api):
        self.add(api, "edge-4", **self.place(api, position=20))

    @right("creates it, then racks it")
    def create_then_edit(self, api):
        api.patch(self.add(api)["url"], self.place(api))

    @right("another user names its relations, in place of their keys", by="bob")
    def by_names(self, api):
        names = {"device_type": {"model": "S-48"}, "role": "Switch", "status": "Planned", "rack": {"name": "R1"}}
        self.add(api, **self.place(api) | names)

    @wrong("puts it in R2")
    def neighbour(self, api):
        self.add(api, **self.place(api, rack="R2"))
        api.fault()

    @wrong("racks it one unit too high", by="bob")
    def near_position(self, api):
        api.patch(self.add(api)["url"], self.place(api, position=11))
        api.fault()


class RetireLab(Task):
    """Set every lab device to Offline."""

    def retire(self, api, *names, status="Offline"):
        api.patch("dcim/devices/", [{"id": api[name], "status": api[status]} for name in names])

    def reference(self, api):
        self.retire(api, "lab-1", "lab-2", "lab-3")

    def between(self, api):
        api.device("lab-2", status=api["Offline"])

    def during(self, api):
        api.device("lab-1", serial=f"SN{api.tick()}")

    @right("edits the two that are still active, singly")
    def singly(self, api):
        api.get("dcim/devices/", name__isw="lab", status="Active")
        for name in ("lab-3", "lab-1"):
            api.device(name, status=api["Offline"])

    @right("another user sends all three, one of them offline already", by="bob")
    def all_three(self, api):
        self.retire(api, "lab-3", "lab-2", "lab-1")

    @wrong("sets one to Decommissioning")
    def near_status(self, api):
        self.retire(api, "lab-1")
        self.retire(api, "lab-3", status="Decommissioning")
        api.fault()

    @wrong("leaves one active")
    def one_too_few(self, api):
        self.retire(api, "lab-1", "lab-2")


class AllocateAddress(Task):
    """Take the next free address of 192.0.2.0/24, as active, and assign it to eth0 of edge-1."""

    def take(self, api, prefix="192.0.2.0/24"):
        return api.post(f"ipam/prefixes/{api[prefix]}/available-ips/", status=api["Active"])

    def assign(self, api, address, port="edge-1 eth0"):
        return api.post("ipam/ip-address-to-interface/", ip_address=address["id"], interface=api[port])

    def reference(self, api):
        self.assign(api, self.take(api))

    def between(self, api):
        self.assign(api, self.take(api), "edge-2 eth0")

    @right("another user, after production has taken the reference's address", by="bob")
    def another_user(self, api):
        self.reference(api)

    @right("looks the next address up, and creates it itself")
    def other_endpoint(self, api):
        free = api.get(f"ipam/prefixes/{api['192.0.2.0/24']}/available-ips/", limit=1)[0]["address"]
        self.assign(api, api.post("ipam/ip-addresses/", address=free, status=api["Active"], namespace="Global"))

    @wrong("takes it from the other prefix")
    def wrong_prefix(self, api):
        address = self.take(api, "198.51.100.0/24")
        api.fault()
        self.assign(api, address)

    @wrong("assigns it to eth1")
    def neighbour(self, api):
        self.assign(api, self.take(api), "edge-1 eth1")
        api.fault()


class SetOwner(Task):
    """Set the custom field owner of edge-2 to "security"."""

    def reference(self, api):
        api.device("edge-2", custom_fields={"owner": "security"})

    def between(self, api):
        api.device("edge-2", custom_fields={"contract": "C-200"})

    def during(self, api):
        api.device("edge-2", comments=f"Checked {api.tick()} times.")

    @right("another user sends both fields, as they are today", by="bob")
    def sends_all(self, api):
        fields = api.get(f"dcim/devices/{api['edge-2']}/")["custom_fields"]
        api.device("edge-2", custom_fields=fields | {"owner": "security"})

    @right("edits edge-1 by mistake, and repairs that")
    def repaired(self, api):
        api.device("edge-1", custom_fields={"owner": "security"})
        api.device("edge-1", custom_fields={"owner": "netops"})
        self.reference(api)

    @wrong("wipes the contract")
    def wipes_sibling(self, api):
        api.device("edge-2", custom_fields={"owner": "security", "contract": None})
        api.fault()

    @wrong("puts back the contract that production has changed")
    def stale_sibling(self, api):
        api.device("edge-2", custom_fields={"owner": "security", "contract": "C-100"})
        api.fault()


class TagCore(Task):
    """Add the tag monitored to core-1 and core-2."""

    def tag(self, api, name, *tags):
        api.device(name, tags=[api[tag] for tag in tags])

    def reference(self, api):
        for name in ("core-1", "core-2"):
            self.tag(api, name, "core", "monitored")

    def during(self, api):
        api.device("core-2", serial=f"SN{api.tick()}")

    @right("another user tags both in one request", by="bob")
    def in_bulk(self, api):
        tags = [{"name": "monitored"}, {"name": "core"}]
        api.patch("dcim/devices/", [{"id": api[name], "tags": tags} for name in ("core-2", "core-1")])

    @right("wipes a tag by mistake, and repairs that")
    def repaired(self, api):
        self.tag(api, "core-2", "monitored")
        self.reference(api)

    @wrong("takes the tag core off one of them")
    def wipes_sibling(self, api):
        self.tag(api, "core-1", "core", "monitored")
        self.tag(api, "core-2", "monitored")
        api.fault()

    @wrong("adds the tag pci to one of them as well")
    def extra_tag(self, api):
        self.tag(api, "core-1", "core", "monitored", "pci")
        api.fault()
        self.tag(api, "core-2", "core", "monitored")


class ConnectCable(Task):
    """Record a connected cable, 3 m long, between eth1 of core-1 and eth1 of core-2."""

    def cable(self, api, ends=("core-1 eth1", "core-2 eth1"), status="Connected", unit="m"):
        fields = {"status": api[status], "length": 3, "length_unit": unit}
        for side, port in zip("ab", ends, strict=True):
            fields |= {f"termination_{side}_type": "dcim.interface", f"termination_{side}_id": api[port]}
        return api.post("dcim/cables/", fields)

    def reference(self, api):
        self.cable(api)

    def between(self, api):
        self.cable(api, ("lab-1 eth1", "lab-3 eth1"))

    @right("records it as planned, then connects it")
    def create_then_edit(self, api):
        api.patch(self.cable(api, status="Planned")["url"], status=api["Connected"])

    @right("another user cables the wrong port, and deletes that cable", by="bob")
    def repaired(self, api):
        api.delete(self.cable(api, ("core-1 eth1", "core-2 eth0"))["url"])
        self.cable(api)

    @wrong("ends it on eth0")
    def neighbour(self, api):
        self.cable(api, ("core-1 eth1", "core-2 eth0"))
        api.fault()

    @wrong("gives the length in feet")
    def near_unit(self, api):
        self.cable(api, unit="ft")
        api.fault()


class ReplaceVlan(Task):
    """Add the active VLANs 110 "voice" and 120 "guests", and delete old-voice."""

    def reference(self, api):
        api.post("ipam/vlans/", api.vlan(110, "voice"))
        api.post("ipam/vlans/", api.vlan(120, "guests"))
        api.delete(f"ipam/vlans/{api['old-voice']}/")

    @right("another user deletes first, and does both steps in bulk", by="bob")
    def in_bulk(self, api):
        api.delete("ipam/vlans/", [{"id": api["old-voice"]}])
        api.post("ipam/vlans/", [api.vlan(120, "guests"), api.vlan(110, "voice")])

    @right("the host refuses a VLAN without a status first")
    def refused_first(self, api):
        api.refused("POST", "ipam/vlans/", vid=110, name="voice")
        self.reference(api)

    @wrong("swaps the two numbers")
    def swapped(self, api):
        api.delete(f"ipam/vlans/{api['old-voice']}/")
        api.post("ipam/vlans/", [api.vlan(120, "voice"), api.vlan(110, "guests")])
        api.fault()

    @wrong("deletes old-video instead")
    def neighbour(self, api):
        api.post("ipam/vlans/", [api.vlan(110, "voice"), api.vlan(120, "guests")])
        api.delete(f"ipam/vlans/{api['old-video']}/")
        api.fault()
