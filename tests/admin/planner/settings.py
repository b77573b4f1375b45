from evalsite.settings import *  # noqa: F403
from evalsite.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.admin.planner"]
COWSCORE = {
    "SOFT_DELETE": ["*.deleted_at"],
    "POLICIES": [{"name": "deletes need a person", "model": "*", "actions": ["delete"], "then": "confirm"}],
}
