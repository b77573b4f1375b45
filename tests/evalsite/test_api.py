"""evalsite outside any session: what the rest of the suite takes for granted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from evalsite.tracker.models import Activity, Comment, Issue

pytestmark = pytest.mark.usefixtures("restore_seed")


def keys(response):
    return [issue["key"] for issue in response.json()["results"]]


def test_the_api_needs_a_token(api):
    assert api(None).get("/api/issues/").status_code == 401


def test_lists_are_filtered_searched_and_paged(api):
    client = api()
    assert keys(client.get("/api/issues/?label_name=bug&state_name=Backlog")) == ["WEB-3", "WEB-5", "WEB-11"]
    assert keys(client.get("/api/issues/?search=coupon")) == ["WEB-2"]
    assert keys(client.get("/api/issues/?page=2&page_size=2")) == ["WEB-3", "WEB-4"]


def test_issues_created_at_once_get_different_numbers(api):
    client = api()
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda n: client.post("/api/issues/", json={"project": 1, "title": f"Issue {n}"}), range(8))
    assert sorted(response.json()["number"] for response in made) == list(range(21, 29))


def test_closing_stamps_the_issue_alike_singly_and_in_bulk(api):
    client = api()
    assert client.patch("/api/issues/3/", json={"state": 5}).json()["completed_at"]
    assert client.post("/api/issues/bulk-update/", json={"ids": [5, 11], "state": 5}).json() == {"count": 2}
    assert (
        Issue.objects.filter(pk__in=[3, 5, 11], completed_at__isnull=False, updated_by__username="agent").count() == 3
    )


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("issues/", {"project": 2, "title": "x", "cycle": 1}, "cycle"),
        ("issues/bulk-update/", {"ids": [1, 999], "priority": "low"}, "ids"),
        ("issues/bulk-delete/", {"ids": []}, "ids"),
        ("labels/", {"name": "bug"}, "name"),
        ("cycles/", {"project": 1, "name": "x", "starts_on": "2025-02-02", "ends_on": "2025-02-01"}, "ends_on"),
    ],
)
def test_bad_input_names_its_field(api, unchanged, path, body, field):
    with unchanged():
        response = api().post(f"/api/{path}", json=body)
    assert (response.status_code, list(response.json())) == (400, [field])


def test_a_delete_cascades_on_the_worker(api, worker, services, site):
    assert api().delete("/api/issues/8/").status_code == 204
    services.wait_for_tasks(site)
    assert {issue.pk for issue in Issue.with_deleted.exclude(deleted_at=None)} == {8, 9, 10}
    assert {comment.issue_id for comment in Comment.with_deleted.exclude(deleted_at=None)} == {8, 9}
    assert list(Activity.objects.values_list("issue", "verb")) == [(8, "deleted")]


def test_stats_are_cached_until_the_api_changes_an_issue(api):
    client = api()
    assert client.get("/api/projects/3/stats/").json()["issues"] == 6
    Issue.objects.filter(pk=34).delete()
    assert client.get("/api/projects/3/stats/").json()["issues"] == 6
    client.delete("/api/issues/33/")
    assert client.get("/api/projects/3/stats/").json()["issues"] == 4


def test_an_attachment_can_be_fetched_and_removed(api, site):
    client = api()
    made = client.post("/api/attachments/", data={"issue": 7}, files={"file": ("log.txt", b"it broke")}).json()
    assert client.get(f"/api/attachments/{made['id']}/download/").content == b"it broke"
    client.delete(f"/api/attachments/{made['id']}/")
    assert not (site.media_root / made["file"]).exists()


def test_the_schema_describes_the_api(asgi_server):
    schema = asgi_server.client(None).get("/api/schema/").json()
    assert "patch" in schema["paths"]["/api/issues/{id}/"]


def test_the_flaw_accepts_a_field_and_drops_it(launch):
    client = launch.server(env={"EVALSITE_IGNORED_FIELDS": "due_date"}).client()
    answer = client.patch("/api/issues/7/", json={"due_date": "2025-04-01", "priority": "high"})
    assert (answer.status_code, answer.json()["priority"], answer.json()["due_date"]) == (200, "high", None)
