"""Private PostgreSQL, Redis, gunicorn and Celery processes on loopback, for the tests, the demo and the benchmarks.

with Services() as services:
    site = services.evalsite()
    server, worker = site.serve(), site.worker()
"""

from devtools.services.database import Database
from devtools.services.processes import Process, free_port, wait_until
from devtools.services.site import Server, Site
from devtools.services.stack import Services

__all__ = ["Database", "Process", "Server", "Services", "Site", "free_port", "wait_until"]
