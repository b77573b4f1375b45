"""The products whose presets have rules for the scorer. Those rules apply wherever the product is installed."""

from importlib import import_module
from typing import Any

from django.apps import apps

PRODUCTS = ("plane", "wagtail")


def installed_rules() -> dict[str, dict[str, Any]]:
    """By product: the fields of `scoring.inputs.rules.ProductRules`."""
    presets = {name: import_module(f"cowscore_django.presets.{name}") for name in PRODUCTS}
    return {name: preset.SCORING for name, preset in presets.items() if apps.is_installed(preset.APP)}
