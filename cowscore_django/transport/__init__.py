"""
Send HTTP requests to the host. Runs and replayed references share this client, its retry rule and its probe.

`http`, `retry` and `probe` import httpx, which a web worker should not load. Modules that a web worker imports must
import those three inside a function.
"""
