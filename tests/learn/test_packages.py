"""Audit and history packages need no setting. These are the real ones."""

import json

READ = ("GET", "/articles/1/")


def rename(title):
    return "PATCH", "/articles/1/", {"title": title}


def resize(size):
    return "POST", "/page-size/", {"size": size}


def test_a_detour_passes_though_every_package_recorded_it(desk):
    desk.record(rename("Scanning"), task="rename", role="reference")
    for task in ("rename", "expect-rename"):
        session = desk.record(READ, rename("Scaning"), rename("Scanning"), task=task)
        assert session["score"]["passed"], session["score"]["feedback"]
        assert session["operations"][0]["score"]["verdict"] == "read"
    assert {change["model"] for step in session["operations"] for change in step["changes"]} == {
        *("desk.Article", "desk.ArticleEvent", "desk.HistoricalArticle", "auditlog.LogEntry", "constance.Constance"),
        *("pghistory.Context", "reversion.Revision", "reversion.Version"),
    }
    wrong = desk.record(rename("Scaning"), task="rename")["score"]
    assert (wrong["passed"], wrong["wrong"], wrong["extra"], wrong["warnings"]) == (False, 1, 0, [])

    promotion = json.loads(desk.site.cowscore("promote", session["id"], "--dry-run", "--json").stdout)
    assert (promotion["method"], promotion["conflicts"]) == ("rerun", [])


def test_changing_a_constance_setting_is_work(desk):
    desk.record(resize(50), task="page-size", role="reference")
    assert desk.record(READ, resize(50), task="page-size")["score"]["passed"]
    assert not desk.record(READ, resize(40), task="page-size")["score"]["passed"]
    assert not desk.record(READ, task="page-size")["score"]["passed"]
    assert not desk.record(READ, rename("Scanning"), resize(50), task="expect-rename")["score"]["passed"]


def test_purging_the_audit_log_is_work(desk):
    purge = ("POST", "/purge/")
    desk.record(purge, task="purge", role="reference")
    assert desk.record(purge, task="purge")["score"]["passed"]
    assert not desk.record(READ, task="purge")["score"]["passed"]
    assert not desk.record(rename("Scanning"), purge, task="expect-rename")["score"]["passed"]
