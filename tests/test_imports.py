"""Imports point one way. The layers are read from the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "cowscore_django"
HEAVY = {"numpy", "scipy", "pydantic", "yaml", "rapidfuzz", "httpx", "rich", "openai"}


def layers():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    return {name: depth for depth, row in enumerate(rows) for name in row}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_no_package_imports_from_a_layer_above_it():
    depth, upward = layers(), []
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if home in ("__init__", "migrations"):
            continue
        for top, *rest in imports(path):
            if top == "django" and home in ("scoring", "rows"):
                upward.append(f"{path.relative_to(PACKAGE)} imports Django")
            if top == "cowscore_django" and rest and depth.get(rest[0], -1) < depth[home]:
                upward.append(f"{path.relative_to(PACKAGE)} imports {rest[0]}")
    assert sorted(set(upward)) == []


def test_a_web_worker_starts_without_the_heavy_libraries(site):
    script = "import sys; from django.core.wsgi import get_wsgi_application as get; get(); print(*sys.modules)"
    plain = site.variant(env={"EVALSITE_WITHOUT_COWSCORE": "1"})
    ours, theirs = (set(each.run("-c", script, check=True).stdout.split()) for each in (site, plain))
    assert "cowscore_django.middleware" in ours
    assert (ours - theirs) & HEAVY == set()
