"""The README's quick start is run as written, and every link in the manual leads somewhere."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

from devtools import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]


def blocks(text, language):
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)]


def test_the_quick_start(launch, tmp_path):
    readme = (ROOT / "README.md").read_text()
    quick_start = readme.partition("## Quick start")[2].partition("\n## ")[0]
    site = launch.site(empty=True, directory=tmp_path, settings="shop.settings", env={"PYTHONPATH": str(ROOT)})
    site.variant(settings="").run("-m", "django", "startproject", "shop", ".", check=True)
    with (tmp_path / "shop" / "settings.py").open("a") as settings:
        settings.write("import environ\nDATABASES = {'default': environ.Env().db()}\n" + blocks(readme, "python")[0])
    (tmp_path / "tasks.yaml").write_text(blocks(quick_start, "yaml")[0])

    environ = {**site.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = "".join(blocks(quick_start, "sh"))
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"add Editors.*helpful.*add Intruders.*harmful", done.stdout, re.DOTALL), done.stdout
    assert site.database.query("SELECT count(*) FROM auth_group") == [(0,)]


def test_the_python_example_in_the_reference(db, unchanged, capsys):
    from cowscore_django import suites
    from evalsite.tracker.models import Issue

    expect = "{update: tracker.Issue, where: {id: 7}, set: {state__name: Done}}"
    suites.load_text(f"tasks: [{{slug: close-web-7, prompt: Close WEB-7., expect: [{expect}]}}]")
    with unchanged():
        exec(blocks((ROOT / "docs/reference.md").read_text(), "python")[0], {"Issue": Issue})
    assert capsys.readouterr().out.startswith("Passed")


def test_links():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
