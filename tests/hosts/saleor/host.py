"""A running Saleor, driven through GraphQL."""

from pathlib import Path

from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.hosts import Instance
from tests.hosts.saleor import cases
from tests.hosts.saleor.mutations import GraphqlClient

ADDRESS = {
    "firstName": "Erin",
    "lastName": "Lee",
    "streetAddress1": "12 Mill Lane",
    "city": "New York",
    "countryArea": "NY",
    "postalCode": "10001",
    "country": "US",
}
PRODUCTS = {"Shirt": ["S", "M", "L"], "Hat": ["one"], "Sandals": ["one"], "Scarf": ["one"], "Towel": ["one"]}


class Store(GraphqlClient):
    def furnish(self):
        ids = self.ids
        kind = {"name": "Goods", "kind": "NORMAL", "hasVariants": True, "isShippingRequired": False}
        ids["type"] = self.mutate("productTypeCreate", input=kind)["id"]
        for name in ("Clothes", "Outdoors"):
            ids[name] = self.mutate("categoryCreate", input={"name": name})["id"]
        for name, sizes in PRODUCTS.items():
            ids[name] = self.product(name, "Clothes")
            self.publish(ids[name])
            for size in sizes:
                variant = ids[f"{name} {size}"] = self.variant(ids[name], f"{name}-{size}".upper(), 5000)
                ids[f"{name} {size} listing"] = self.price(variant, 20)["channelListings"][0]["id"]
        for name in ("Summer", "Summer sale"):
            ids[name] = self.mutate("collectionCreate", input={"name": name, "products": [ids["Scarf"]]})["id"]
        self.metadata("Hat", supplier="acme", origin="PT")

    def product(self, name, category=None, **fields):
        fields |= {"name": name, "productType": self["type"]} | ({"category": self[category]} if category else {})
        return self.mutate("productCreate", input=fields)["id"]

    def publish(self, product):
        listing = {"channelId": self["channel"], "isPublished": True, "isAvailableForPurchase": True}
        self.mutate("productChannelListingUpdate", id=product, input={"updateChannels": [listing]})

    def stocks(self, quantity):
        return [{"warehouse": self["warehouse"], "quantity": quantity}]

    def variant(self, product, sku, quantity):
        fields = {"product": product, "sku": sku, "attributes": [], "stocks": self.stocks(quantity)}
        return self.mutate("productVariantCreate", input=fields)["id"]

    def price(self, variant, price, **options):
        listing = [{"channelId": self["channel"], "price": price}]
        key = self.ids.get(variant, variant)
        return self.mutate("productVariantChannelListingUpdate", id=key, input=listing, **options)

    def metadata(self, name, **values):
        self.mutate("updateMetadata", id=self[name], input=[{"key": k, "value": v} for k, v in values.items()])

    def lines(self, *lines):
        return [{"variantId": self[variant], "quantity": quantity} for variant, quantity in lines]

    def draft(self, *lines, email="erin@example.com"):
        fields = {"channelId": self["channel"], "userEmail": email, "lines": self.lines(*lines)}
        return self.mutate("draftOrderCreate", input=fields | {"billingAddress": ADDRESS, "shippingAddress": ADDRESS})

    def complete(self, order):
        self.mutate("draftOrderComplete", id=order["id"])

    def bustle(self):
        self.complete(self.draft(("Shirt M", 1), email=f"shopper{self.tick()}@example.com"))


class Saleor(Instance):
    client, tasks, seed = Store, tasks_in(cases), Path(__file__).with_name("seed.py")
    prefix = "SALEOR"


HOST = Saleor
