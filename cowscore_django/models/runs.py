"""Runs and their trials."""

__all__: list[str] = []
