"""Giving way to production: the pool of held connections, its lock watcher, and retries."""
