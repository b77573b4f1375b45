"""A small issue tracker that hosts cowscore for the demo and the tests."""

from evalsite.celery import app

__all__ = ["app"]
