"""The reference's example runs, and every link in the manual leads somewhere."""

import re
import textwrap

from devtools import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]


def blocks(text, language):
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)]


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
