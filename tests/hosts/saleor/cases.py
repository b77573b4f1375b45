from tests.hosts.corpus.cases import Task, right, wrong


class PlaceOrder(Task):
    """Place an order of 2 shirts in M and a hat for Erin Lee, erin@example.com, 12 Mill Lane, New York, NY 10001."""

    def reference(self, api):
        api.complete(api.draft(("Shirt M", 2), ("Hat one", 1)))

    @right("another user starts with the hat, and adds the shirts later", by="bob")
    def create_then_edit(self, api):
        order = api.draft(("Hat one", 1))
        api.mutate("orderLinesCreate", id=order["id"], input=api.lines(("Shirt M", 2)))
        api.complete(order)

    @right("drafts 5 shirts, and repairs that")
    def repaired(self, api):
        order = api.draft(("Shirt M", 5), ("Hat one", 1))
        api.mutate("orderLineUpdate", id=order["lines"][0]["id"], input={"quantity": 2})
        api.complete(order)

    @wrong("adds shirts in L")
    def neighbour(self, api):
        order = api.draft(("Hat one", 1))
        api.mutate("orderLinesCreate", id=order["id"], input=api.lines(("Shirt L", 2)))
        api.fault()
        api.complete(order)

    @wrong("leaves it as a draft")
    def missing_step(self, api):
        api.draft(("Shirt M", 2), ("Hat one", 1))


class AddProduct(Task):
    """Put a Tent on sale in Outdoors, with one variant: SKU TENT-1, at 120, with 15 in stock."""

    def add(self, api, category="Outdoors"):
        product = api.product("Tent", category)
        api.publish(product)
        return product

    def reference(self, api):
        api.price(api.variant(self.add(api), "TENT-1", 15), 120)

    def during(self, api):
        api.product(f"Sample {api.tick()}", "Outdoors")

    @right("files it and stocks it afterwards")
    def create_then_edit(self, api):
        product = api.product("Tent")
        variant = api.variant(product, "TENT-1", 0)
        api.mutate("productUpdate", id=product, input={"category": api["Outdoors"]})
        api.publish(product)
        api.price(variant, 120)
        api.mutate("productVariantStocksUpdate", variantId=variant, stocks=api.stocks(15))

    @right("another user makes the variant with the bulk mutation", by="bob")
    def in_bulk(self, api):
        listings = [{"channelId": api["channel"], "price": 120}]
        variant = {"sku": "TENT-1", "attributes": [], "stocks": api.stocks(15), "channelListings": listings}
        api.mutate("productVariantBulkCreate", product=self.add(api), variants=[variant])

    @wrong("stocks 51")
    def near_stock(self, api):
        variant = api.variant(self.add(api), "TENT-1", 51)
        api.fault()
        api.price(variant, 120)

    @wrong("files it under Clothes")
    def neighbour(self, api):
        product = api.product("Tent", "Clothes")
        api.fault()
        api.publish(product)
        api.price(api.variant(product, "TENT-1", 15), 120)


class RepriceShirts(Task):
    """Every size of the shirt should cost 25."""

    def reference(self, api):
        for size in "SML":
            api.price(f"Shirt {size}", 25)

    def between(self, api):
        api.price("Shirt S", 25)
        api.price("Shirt L", 30)

    @right("another user reprices the two that need it, in bulk", by="bob")
    def in_bulk(self, api):
        variants = []
        for name in ("Shirt L", "Shirt M"):
            update = [{"channelListing": api[f"{name} listing"], "price": 25}]
            variants.append({"id": api[name], "channelListings": {"update": update}})
        api.mutate("productVariantBulkUpdate", product=api["Shirt"], variants=variants)

    @right("the host refuses a price with three decimals first")
    def refused_first(self, api):
        api.price("Shirt M", "25.001", refused=True)
        self.reference(api)

    @wrong("adds 5 to today's price of L, as the reference did to its own")
    def same_step(self, api):
        api.price("Shirt M", 25)
        api.price("Shirt L", 35)
        api.fault()

    @wrong("leaves L at 30")
    def one_too_few(self, api):
        api.price("Shirt S", 25)
        api.price("Shirt M", 25)


class SetSupplier(Task):
    """Set `supplier` to "birch" in the hat's public metadata."""

    def reference(self, api):
        api.metadata("Hat", supplier="birch")

    def between(self, api):
        api.metadata("Hat", origin="ES")

    def during(self, api):
        api.mutate("productUpdate", id=api["Hat"], input={"seo": {"title": f"Hat {api.tick()}"}})

    @right("another user reads it, and goes through productUpdate", by="bob")
    def other_endpoint(self, api):
        api.query("query($id: ID!) { product(id: $id) { metadata { key value } } }", id=api["Hat"])
        api.mutate("productUpdate", id=api["Hat"], input={"metadata": [{"key": "supplier", "value": "birch"}]})

    @right("misspells the key, and repairs that")
    def repaired(self, api):
        api.metadata("Hat", suplier="birch")
        api.mutate("deleteMetadata", id=api["Hat"], keys=["suplier"])
        self.reference(api)

    @wrong("deletes the other key")
    def wipes_sibling(self, api):
        api.mutate("deleteMetadata", id=api["Hat"], keys=["supplier", "origin"])
        api.fault()
        self.reference(api)

    @wrong("sets it on the hat's variant")
    def neighbour(self, api):
        api.metadata("Hat one", supplier="birch")
        api.fault()


class FillCollection(Task):
    """The collection Summer should have the hat, the sandals and the towel. Add those that are missing."""

    def change(self, api, mutation, *names, collection="Summer"):
        api.mutate(mutation, collectionId=api[collection], products=[api[name] for name in names])

    def add(self, api, *names, **options):
        self.change(api, "collectionAddProducts", *names, **options)

    def reference(self, api):
        self.add(api, "Hat", "Sandals", "Towel")

    def between(self, api):
        self.add(api, "Sandals")

    @right("adds the two that are missing, singly")
    def singly(self, api):
        self.add(api, "Towel")
        self.add(api, "Hat")

    @right("another user adds all three, one of them there already", by="bob")
    def all_three(self, api):
        self.reference(api)

    @wrong("adds one to Summer sale")
    def neighbour(self, api):
        self.add(api, "Hat")
        self.add(api, "Towel", collection="Summer sale")
        api.fault()

    @wrong("takes the scarf out")
    def wipes_sibling(self, api):
        self.change(api, "collectionRemoveProducts", "Scarf")
        api.fault()
        self.add(api, "Hat", "Towel")


class AddCategory(Task):
    """Add the category Hats, slug hats, under Clothes, and move the hat into it."""

    def add(self, api, parent="Clothes", name="Hats", slug="hats"):
        return api.mutate("categoryCreate", parent=api[parent], input={"name": name, "slug": slug})["id"]

    def move(self, api, category, product="Hat"):
        api.mutate("productUpdate", id=api[product], input={"category": category})

    def reference(self, api):
        self.move(api, self.add(api))

    def between(self, api):
        self.add(api, name="Shoes", slug="shoes")

    @right("another user, after production has added a sibling", by="bob")
    def another_user(self, api):
        self.reference(api)

    @right("calls it Caps, and renames it last")
    def create_then_edit(self, api):
        category = self.add(api, name="Caps", slug="caps")
        self.move(api, category)
        api.mutate("categoryUpdate", id=category, input={"name": "Hats", "slug": "hats"})

    @wrong("puts it under Outdoors")
    def wrong_parent(self, api):
        category = self.add(api, parent="Outdoors")
        api.fault()
        self.move(api, category)

    @wrong("moves the scarf")
    def neighbour(self, api):
        self.move(api, self.add(api), "Scarf")
        api.fault()


class IssueGiftCard(Task):
    """Issue an active gift card for 50 USD, tagged goodwill, that expires on 1 March 2040."""

    details = {"addTags": ["goodwill"], "expiryDate": "2040-03-01"}

    def issue(self, api, amount=50, refused=False, **fields):
        fields |= {"balance": {"amount": amount, "currency": "USD"}, "isActive": True}
        return api.mutate("giftCardCreate", refused, input=fields)

    def reference(self, api):
        self.issue(api, **self.details)

    def during(self, api):
        self.issue(api, 10)

    @right("issues it bare, then edits it")
    def create_then_edit(self, api):
        api.mutate("giftCardUpdate", id=self.issue(api)["id"], input=self.details)

    @right("the host refuses another user's date in the past first", by="bob")
    def refused_first(self, api):
        self.issue(api, refused=True, expiryDate="2004-03-01")
        self.reference(api)

    @wrong("issues 500")
    def near_amount(self, api):
        self.issue(api, 500, **self.details)
        api.fault()

    @wrong("issues two", by="bob")
    def twice(self, api):
        self.reference(api)
        self.reference(api)
        api.fault()
