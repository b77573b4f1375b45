"""Make and judge a task's references: replay, adopt, retire, draft expectations from one, and check the task."""

from cowscore_django.references.adoption import adopt, retire
from cowscore_django.references.drafts import draft
from cowscore_django.references.opening import open_session
from cowscore_django.references.playback import perform, scripts
from cowscore_django.references.replays import replay
from cowscore_django.references.task_check import TaskFinding, TaskReport, check

__all__ = [
    "TaskFinding",
    "TaskReport",
    "adopt",
    "check",
    "draft",
    "open_session",
    "perform",
    "replay",
    "retire",
    "scripts",
]
