"""
What a request meant: its name and arguments, whether it read or wrote, and whether it failed.

Ask `interpret` or `exchange_of` rather than look at a method or a status. A host adds a protocol by subclassing
`Exchange`, and naming the class in COWSCORE["PROTOCOLS"].
"""

from cowscore_django.protocols.exchange import Exchange
from cowscore_django.protocols.messages import Errors, RecordedRequest, RecordedResponse
from cowscore_django.protocols.registry import exchange_of, interpret, request_of

__all__ = ["Errors", "Exchange", "RecordedRequest", "RecordedResponse", "exchange_of", "interpret", "request_of"]
