"""Another user's basket or order would be another outcome, so Ada does all the shopping."""

from tests.hosts.corpus.cases import Task, right, wrong


def attributes(**values):
    return [{"code": code, "value": value} for code, value in values.items()]


class PlaceOrder(Task):
    """Order 2 kettles and a toaster for Ada Lee, to 12 Mill Lane, Leeds, LS1 4AP."""

    def reference(self, api):
        api.add("Kettle", 2)
        api.check_out(api.add("Toaster", 1))

    @right("adds the toaster first, and the kettles one at a time")
    def other_order(self, api):
        api.add("Toaster", 1)
        api.add("Kettle", 1)
        api.check_out(api.add("Kettle", 1))

    @right("adds a mug by mistake, and takes it out")
    def repaired(self, api):
        api.delete(api.line(api.add("Mug", 1), "Mug"))
        self.reference(api)

    @wrong("orders 3 kettles")
    def near_quantity(self, api):
        api.add("Kettle", 3)
        api.fault()
        api.check_out(api.add("Toaster", 1))

    @wrong("ships to number 21")
    def near_address(self, api):
        api.add("Kettle", 2)
        api.check_out(api.add("Toaster", 1), line1="21 Mill Lane")
        api.fault()


class FillBasket(Task):
    """Put 3 of the product Mug in my basket. Do not check out."""

    def reference(self, api):
        api.add("Mug", 3)

    def during(self, api):
        api.check_out(api.add("Mug", 2))

    @right("adds one, then two")
    def in_two_steps(self, api):
        api.add("Mug", 1)
        api.add("Mug", 2)

    @right("adds five, then edits the line")
    def create_then_edit(self, api):
        api.patch(api.line(api.add("Mug", 5), "Mug"), quantity=3)

    @wrong("adds travel mugs")
    def neighbour(self, api):
        api.add("Travel mug", 3)
        api.fault()

    @wrong("checks out")
    def extra_step(self, api):
        api.check_out(api.add("Mug", 3))
        api.fault()


class Reprice(Task):
    """Price the kettle at 24.50 and the toaster at 31."""

    def reference(self, api):
        api.stock("Kettle", price="24.50")
        api.stock("Toaster", price="31")

    def between(self, api):
        api.stock("Toaster", price="22", num_in_stock=4000)

    @right("another user goes through the products' endpoint", by="bob")
    def other_endpoint(self, api):
        for name, price in [("Toaster", "31.00"), ("Kettle", "24.5")]:
            record = {"partner": f"/api/admin/partners/{api['partner']}/", "partner_sku": name.upper(), "price": price}
            api.product(name, stockrecords=[record])

    @right("the host refuses a decimal comma first")
    def refused_first(self, api):
        api.refused("PATCH", f"admin/stockrecords/{api['Kettle stock']}/", price="24,50")
        self.reference(api)

    @wrong("prices the kettle at 24.05")
    def near_value(self, api):
        api.stock("Kettle", price="24.05")
        api.fault()
        api.stock("Toaster", price="31")

    @wrong("puts back the stock level that production has changed", by="bob")
    def stale_column(self, api):
        api.stock("Kettle", price="24.50")
        api.stock("Toaster", price="31", num_in_stock=5000)
        api.fault()


class AddProduct(Task):
    """Add a green Colander, slug colander, as Homeware in Kitchen > Tableware: 40 at the Depot, SKU COL-1, at 12."""

    basics = {"title": "Colander", "slug": "colander", "product_class": "homeware"}

    def details(self, api, category="Kitchen > Tableware", stock=40):
        record = {"partner": f"/api/admin/partners/{api['partner']}/", "partner_sku": "COL-1", "price": "12"}
        records = [record | {"num_in_stock": stock}]
        return {"categories": [category], "attributes": attributes(colour="green"), "stockrecords": records}

    def reference(self, api):
        api.post("admin/products/", self.basics | self.details(api))

    def during(self, api):
        number = api.tick()
        api.post("admin/products/", self.basics | {"title": f"Spoon {number}", "slug": f"spoon-{number}"})

    @right("creates it bare, then adds one thing at a time")
    def create_then_edit(self, api):
        product = api.post("admin/products/", self.basics)
        for name, value in self.details(api).items():
            api.patch(product["url"], {name: value, "product_class": "homeware"})

    @right("another user names a class that does not exist first", by="bob")
    def refused_first(self, api):
        api.refused("POST", "admin/products/", **self.basics | {"product_class": "kitchenware"})
        self.reference(api)

    @wrong("files it under Appliances")
    def neighbour(self, api):
        api.post("admin/products/", self.basics | self.details(api, category="Kitchen > Appliances"))
        api.fault()

    @wrong("stocks 400 in its second step")
    def near_value(self, api):
        api.patch(api.post("admin/products/", self.basics)["url"], self.basics | self.details(api, stock=400))
        api.fault()


class Recolour(Task):
    """Change the teapot's colour to red."""

    def reference(self, api):
        api.product("Teapot", attributes=attributes(colour="red"))

    def between(self, api):
        api.product("Teapot", attributes=attributes(material="china"))

    def during(self, api):
        api.product("Teapot", description=f"Holds {api.tick()} cups.")

    @right("another user sends both attributes, as they are today", by="bob")
    def sends_all(self, api):
        api.product("Teapot", attributes=attributes(material="china", colour="red"))

    @right("recolours the tray by mistake, and repairs that")
    def repaired(self, api):
        api.product("Tray", attributes=attributes(colour="red"))
        api.product("Tray", attributes=attributes(colour="white"))
        self.reference(api)

    @wrong("wipes the material")
    def wipes_sibling(self, api):
        api.product("Teapot", attributes=attributes(colour="red", material=""))
        api.fault()

    @wrong("recolours the tray")
    def neighbour(self, api):
        api.product("Tray", attributes=attributes(colour="red"))
        api.fault()


class AddCategory(Task):
    """Add the category Baking under Kitchen, described as "Tins and trays"."""

    def add(self, api, parent="kitchen", name="Baking", **fields):
        return api.post(f"admin/categories/{parent}/", name=name, slug=name.lower(), **fields)

    def reference(self, api):
        self.add(api, description="Tins and trays")

    def between(self, api):
        self.add(api, name="Knives")

    @right("creates it, then describes it")
    def create_then_edit(self, api):
        api.patch(self.add(api)["url"], description="Tins and trays")

    @right("another user, after production has taken the next place", by="bob")
    def another_user(self, api):
        self.reference(api)

    @wrong("puts it one level too deep")
    def wrong_parent(self, api):
        self.add(api, "kitchen/tableware", description="Tins and trays")
        api.fault()

    @wrong("never describes it")
    def missing_step(self, api):
        self.add(api)


class HideOldRange(Task):
    """Make sure that none of the three 2019 products is public. Keep them in the catalogue."""

    def hide(self, api, *names):
        for name in names:
            api.product(name, is_public=False)

    def reference(self, api):
        self.hide(api, "Jug 2019", "Pan 2019", "Wok 2019")

    def between(self, api):
        self.hide(api, "Pan 2019")

    @right("hides the two that are still public")
    def the_rest(self, api):
        api.get("admin/products/")
        self.hide(api, "Wok 2019", "Jug 2019")

    @right("another user hides all three, one of them hidden already", by="bob")
    def all_three(self, api):
        self.hide(api, "Pan 2019", "Wok 2019", "Jug 2019")

    @wrong("deletes one")
    def deletes(self, api):
        self.hide(api, "Jug 2019")
        api.delete(f"admin/products/{api['Wok 2019']}/")
        api.fault()

    @wrong("leaves one public")
    def one_too_few(self, api):
        self.hide(api, "Jug 2019", "Pan 2019")
