"""What a web worker imports. import-linter checks the layers; see pyproject.toml."""

HEAVY = {"numpy", "scipy", "pydantic", "yaml", "rapidfuzz", "httpx", "rich", "openai"}
SCORER = {f"cowscore_django.{name}" for name in ("scoring.matching.comparison", "scoring.result", "references")}


def test_a_web_worker_starts_without_the_heavy_libraries_or_the_scorer(site):
    script = "import sys; from django.core.wsgi import get_wsgi_application as get; get(); print(*sys.modules)"
    plain = site.variant(env={"EVALSITE_WITHOUT_COWSCORE": "1"})
    ours, theirs = (set(each.run("-c", script, check=True).stdout.split()) for each in (site, plain))
    assert "cowscore_django.middleware" in ours
    assert (ours - theirs) & (HEAVY | SCORER) == set()
