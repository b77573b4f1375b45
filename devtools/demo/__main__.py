import contextlib
import signal
import sys

from rich.console import Console

from devtools import SetupError
from devtools.demo.story import Story
from devtools.services import Services
from devtools.services.stack import PASSWORD


def main() -> None:
    console = Console(markup=False, highlight=False)
    console.width = min(console.width, 120) if console.is_terminal else 120
    console.print("Starting PostgreSQL, Redis, Celery, and evalsite (an issue tracker) with its session server.\n")
    with Services() as services:
        story = Story(services.evalsite(), console)
        story.tell()
        if sys.stdin.isatty() and sys.stdout.isatty():
            url = story.server.url
            console.print()
            console.rule("Look around", align="left")
            console.print(f"  sessions      {url}/admin/cowscore/session/")
            console.print(f"  runs          {url}/admin/cowscore/run/")
            console.print(f"  review queue  {url}/admin/cowscore/review/")
            console.print(f"  the tracker   {url}/")
            console.print(f"\nLog in as admin, with the password {PASSWORD}. Ctrl-C stops and removes everything.")
            with contextlib.suppress(KeyboardInterrupt):
                while True:
                    signal.pause()


if __name__ == "__main__":
    try:
        main()
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
