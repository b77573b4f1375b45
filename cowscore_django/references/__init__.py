"""Make and judge a task's references: replay, adopt, retire, draft expectations from one, and check the task."""

from cowscore_django.references.adopting import adopt, retire
from cowscore_django.references.checking import Finding, Report, check
from cowscore_django.references.drafting import draft
from cowscore_django.references.playback import perform, scripts
from cowscore_django.references.replaying import replay

__all__ = ["Finding", "Report", "adopt", "check", "draft", "perform", "replay", "retire", "scripts"]
