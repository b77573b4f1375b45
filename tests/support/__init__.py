import pytest

from devtools.services import Services

SERVICES = pytest.StashKey[Services]()
