import contextlib
import os
import shlex
import signal
import sys
from pathlib import Path

from rich.console import Console

from devtools import ROOT, SetupError
from devtools.demo.story import Story
from devtools.services import Services, Site
from devtools.services.stack import PASSWORD


def _write_manage(site: Site) -> Path:
    """A script that runs `manage.py` on the demo's own database. It goes with the rest."""
    own = (f"{name}={value}" for name, value in site.environ.items() if os.environ.get(name) != value)
    script = site.workspace.path / "manage"
    script.touch(0o700)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(["env", *own, str(site.python), str(ROOT / "manage.py")])} "$@"\n')
    return script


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
            console.print(f"  its manage.py {_write_manage(story.server.site)} cowscore list", soft_wrap=True)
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
