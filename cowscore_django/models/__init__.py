"""Models hold data; the package that owns a job acts on them."""

from cowscore_django.models.audit import *  # noqa: F403
from cowscore_django.models.journal import *  # noqa: F403
from cowscore_django.models.runs import *  # noqa: F403
from cowscore_django.models.scores import *  # noqa: F403
from cowscore_django.models.sessions import *  # noqa: F403
from cowscore_django.models.tasks import *  # noqa: F403
