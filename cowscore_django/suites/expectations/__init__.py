"""Resolve a task's expectations when a session opens, and check them when it finishes."""
