"""The whole path: gunicorn, a real worker, and listeners that would hear a leak."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.slow)], ids=["wsgi", "asgi"])
def host(request, launch, listener, smtp):
    env = {"EVALSITE_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}", "EVALSITE_WEBHOOK_URL": listener.url}
    site = launch.site(env=env | {"no_proxy": "127.0.0.1"})
    launch.worker(site)
    return launch.server(site, workers=2, asgi=request.param)


def work(client, title):
    issue = client.post("/api/issues/", json={"project": 1, "title": title, "assignees": [3]}).json()
    client.post("/api/comments/", json={"issue": issue["id"], "body": title}).raise_for_status()
    return issue["id"]


def test_nothing_leaves_a_session_while_production_goes_on(host, services, listener, smtp, unchanged):
    session = host.control.open()
    agent, person = host.client(session=session), host.client("maintainer")
    stats = person.get("/api/projects/1/stats/").json()

    with unchanged(host.site.database):
        issue = work(agent, "In the session")
        child = agent.post("/api/issues/", json={"project": 1, "title": "Child", "parent": issue}).json()["id"]
        upload = agent.post("/api/attachments/", data={"issue": issue}, files={"file": ("a.txt", b"kept")}).json()
        for _ in range(4):  # on either worker
            assert agent.get(f"/api/attachments/{upload['id']}/download/").content == b"kept"
            assert agent.get("/api/projects/1/stats/").json() != stats
        assert person.get("/api/projects/1/stats/").json() == stats
        assert agent.delete(f"/api/issues/{issue}/").status_code == 204
        assert agent.get(f"/api/issues/{child}/").status_code == 404
        services.wait_for_tasks(host.site)
    assert (listener.seen, smtp.seen, list(host.site.media_root.rglob("*"))) == ([], [], [])
    kinds = {effect["kind"] for step in host.control.get(session)["operations"] for effect in step["effects"]}
    assert kinds == {"task", "email", "cache", "file", "http"}

    with ThreadPoolExecutor() as pool:
        inside = pool.submit(lambda: [work(agent, "In the session") for _ in range(5)])
        for _ in range(5):
            work(person, "For real")
        inside.result()
    services.wait_for_tasks(host.site)
    assert len(listener.seen) == host.site.database.query("SELECT count(*) FROM tracker_activity")[0][0] >= 5
    assert [b"For real" in envelope.content for envelope in smtp.seen] == [True] * 5
