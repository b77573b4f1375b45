"""
The public surface of today's code, as {section: {name: [fact, …]}}, found by using it as the manual says.

As a program, it writes a release's surface.yaml. README.md says when.
"""

import json
import sys
from importlib.metadata import version

import yaml

from devtools.services import Services
from tests.release import stage

HEADING = """\
# The public surface of cowscore-django {}. Every fact here must still hold; a later release may add more.
# tests/release/probe.py finds the facts, and says what each section means.
"""


def describe(services):
    with stage.empty_host(services) as (site, _):
        stage.restore(site, stage.RELEASES[0])  # for a host with data, tasks and runs
        site = site.variant(env={"EVALSITE_BROKER_URL": ""})
        site.run("-m", "tests.release.probe", "surface.json", check=True)
        return json.loads((site.directory / "surface.json").read_text())


def main():
    release = version("cowscore-django")
    path = stage.DUMPS / release / "surface.yaml"
    if path.exists():
        sys.exit(f"{path} exists, and a release's surface is written only once.")
    with Services(private=True) as services:
        text = yaml.safe_dump(describe(services), default_flow_style=None, sort_keys=False, width=110)
    path.write_text(HEADING.format(release) + text, encoding="utf-8")


if __name__ == "__main__":
    main()
