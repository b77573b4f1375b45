"""A client that fills in HTML forms as a browser does: it posts back every field that it did not touch."""

from bs4 import BeautifulSoup

from devtools.services.stack import PASSWORD
from tests.hosts.corpus.clients import Client


class FormClient(Client):
    def log_in(self, user):
        self.submit("/admin/login/", username=user, password=PASSWORD)
        return {"cookies": self.http.cookies}

    def open(self, path):
        return fields_of(self.send("GET", path, [200]).text)

    def submit(self, path, changes=None, /, *, refused=False, **more):
        """Open a form, change some fields and post it. `None` clears a box. Returns where it redirects to."""
        return self.post(path, self.open(path) | (changes or {}) | more, refused=refused)

    def post(self, path, fields, refused=False):
        data = {name: value for name, value in fields.items() if value is not None}
        data["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        response = self.send("POST", path, [200 if refused else 302], data=data)
        if not refused:
            self.wrote()
        return response.headers.get("location")

    def explain(self, response):
        errors = BeautifulSoup(response.text, "html.parser").select(".errorlist, .error-message, .messages, title")
        return " ".join(" ".join(error.get_text(" ").split()) for error in errors) or super().explain(response)


def fields_of(html):
    """The values of the page's largest POST form."""
    forms = BeautifulSoup(html, "html.parser").select("form[method=post i]")
    return max(map(_values, forms), key=len, default={})


def _values(form):
    values = {}
    for field in form.select("input[name], select[name], textarea[name]"):
        name, kind = field["name"], field.get("type", field.name)
        if field.has_attr("disabled") or "__prefix__" in name or kind in ("submit", "button", "file"):
            continue
        if kind == "select":
            chosen = field.select("option[selected]") or (
                [] if field.has_attr("multiple") else field.select("option")[:1]
            )
            values[name] = [option.get("value", option.text) for option in chosen]
        elif kind == "textarea":
            values[name] = field.text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
        elif kind not in ("checkbox", "radio"):
            values[name] = field.get("value", "")
        elif field.has_attr("checked"):
            values.setdefault(name, []).append(field.get("value", "on"))
    return values
