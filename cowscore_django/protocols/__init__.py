"""
Decide what a request did: what it called, whether it was a read, and whether it failed. Imports no Django.

Scores, references and reports all ask `interpret`. To add a protocol, subclass `Exchange` and list it in `PROTOCOLS`.
"""

from cowscore_django.protocols.exchange import Errors, Exchange
from cowscore_django.protocols.messages import RecordedRequest, RecordedResponse
from cowscore_django.protocols.rest import RestExchange

__all__ = ["PROTOCOLS", "Errors", "Exchange", "RecordedRequest", "RecordedResponse", "interpret"]

# The first that recognises a request reads it. REST recognises every request, so it stays last.
PROTOCOLS: tuple[type[Exchange], ...] = (RestExchange,)


def interpret(request: RecordedRequest, response: RecordedResponse | None = None) -> Exchange:
    """Leave the response out to ask only about the request, such as for its `name`."""
    protocol = next(protocol for protocol in PROTOCOLS if protocol.recognises(request))
    return protocol(request, response or RecordedResponse())
