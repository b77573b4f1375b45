"""The example in docs/protocols.md."""

from cowscore_django.protocols import Errors, Exchange


class CommandExchange(Exchange):
    @classmethod
    def recognises(cls, request):
        return request.path == "/command" and "x-command" in request.headers

    @property
    def name(self):
        return self.request.headers["x-command"]

    @property
    def is_read(self):
        return self.name.startswith("Describe")

    def find_errors(self):
        return Errors.of(("", answer["fault"]) for answer in self.response.documents if "fault" in answer)
