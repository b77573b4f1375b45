"""HTML forms. A form that has errors comes back as a page, usually with 200."""

from cowscore_django.protocols.messages import RecordedRequest
from cowscore_django.protocols.rest import READ_METHODS, RestExchange

_ENCODINGS = ("application/x-www-form-urlencoded", "multipart/form-data")


class FormExchange(RestExchange):
    """No page is stored, so a form's errors are noted while its request runs. `errors` finds them in that note."""

    @classmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        return request.method not in READ_METHODS and request.content_type in _ENCODINGS
