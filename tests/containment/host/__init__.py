"""
A host that reaches out of its process in every way we know, with no setting of cowscore's but the API key.

Each module in `areas` covers one kind of channel. It may have:

- `configure(settings)`, which adds to the settings, a dict. It runs before Django is set up, so import inside it;
- functions `(request) -> JSON`, served at `/do/<area>/<function>`.
"""

import pkgutil
from importlib import import_module

from tests.containment.host import areas


def all_areas():
    return [import_module(f"{areas.__name__}.{module.name}") for module in pkgutil.iter_modules(areas.__path__)]
