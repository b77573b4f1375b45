"""Write a release's database.sql.gz and expected.yaml. README.md says when and how."""

import gzip
import shutil
import subprocess
import sys
from importlib.metadata import version

from devtools import ROOT
from devtools.services import Services
from devtools.services.stack import PASSWORD
from tests.release import readings, stage
from tests.release.stage import LOGIN


def work(site, server, mailbox):
    """Fill the database through the API and the command. Returns the sessions' ids by name."""
    sessions = {}

    def begin(name, **options):
        sessions[name] = server.control.open(agent=name, **options)
        client = server.client(session=sessions[name])

        def send(method, path, json=None, *, status=None, **options):
            response = client.request(method, path, json=json, **options)
            assert response.status_code == status if status else response.is_success, response.text
            return response

        return send

    def finish(name, **options):
        server.control.finish(sessions[name], **options)

    def upload(send, name):
        send("POST", "/api/attachments/", data={"issue": 7}, files={"file": (name, b"Held until promotion.\n")})

    shutil.copy(stage.HERE / "tasks.yaml", site.directory)
    stage.cowscore(site, ["load", "tasks.yaml"], ["check", "release-by-reference", "--keep", *LOGIN])

    send = begin("recorded", task="release-by-recording", role="reference")
    send("PATCH", "/api/issues/6/", {"priority": "urgent"})
    finish("recorded")

    send = begin("passes-expectation", task="release-by-expectation")
    send("POST", "/api/issues/bulk-update/", {"ids": [2, 3], "state": 5}, headers={"X-Operation-Id": "call 1"})
    send("POST", "/api/comments/", {"issue": 7, "body": "Both are done. Ça y est ✓"})
    send("DELETE", "/api/labels/8/")
    finish("passes-expectation", answer="I moved two.")

    send = begin("fails-expectation", task="release-by-expectation")
    send("GET", "/api/labels/?name=nothing")
    send("PATCH", "/api/issues/2/", {"state": "Done"}, status=400)
    send("POST", "/api/comments/", {"issue": 7, "body": "Both are done."})
    send("PATCH", "/api/issues/2/", {"state": 5, "colour": "red"})
    send("PATCH", "/api/issues/3/", {"state": 4})
    send("POST", "/api/issues/bulk-delete/", {"ids": [11, 12, 13, 14, 15, 16]}, status=403)
    send("DELETE", "/api/labels/9/")
    finish("fails-expectation", answer="Three.")

    for name, estimate in (("passes-reference", 6), ("fails-reference", 13)):
        send = begin(name, task="release-by-reference")
        label = send("POST", "/api/labels/", {"name": "stale", "color": "#cccccc"}).json()
        send("PATCH", "/api/issues/7/", {"labels": [label["id"]], "estimate": estimate})
        send("POST", "/api/comments/", {"issue": 7, "body": "It has gone quiet."})
        finish(name)

    # No worker is running, so "unscored" stays as it would while its job waits in the broker.
    for name in ("adopted", "unscored"):
        send = begin(name, task="release-by-recording")
        send("PATCH", "/api/issues/6/", {"priority": "urgent"})
        finish(name)

    send = begin("promoted")
    send("POST", "/api/labels/", {"name": "promoted before the upgrade"})
    finish("promoted")

    send = begin("discarded")
    send("DELETE", "/api/issues/12/")
    finish("discarded")

    # The mail server turns this one's message away, so it stays in the outbox.
    send = begin("unreleased")
    send("PATCH", "/api/issues/21/", {"assignees": [6]})
    finish("unreleased")
    mailbox.refusing = True

    send = begin("waiting")
    send("PATCH", "/api/issues/7/", {"assignees": [5]})
    send("POST", "/api/comments/", {"issue": 7, "body": "This waited for review."})
    upload(send, "waiting.txt")
    send("POST", "/extras/cached/", data={"value": "waiting"})
    send("POST", "/extras/later/")
    send("DELETE", "/api/issues/5/")
    finish("waiting")

    send = begin("open", task="release-by-expectation")
    send("POST", "/api/issues/bulk-update/", {"ids": [2, 3], "state": 5})
    send("POST", "/extras/cached/", data={"value": "open"})
    upload(send, "open.txt")
    for _ in range(14):  # enough operations for the release to store a checkpoint
        send("GET", "/api/states/1/")
    send("DELETE", "/api/labels/8/")

    scored = [session for name, session in sessions.items() if name.startswith(("passes", "fails", "adopted"))]
    run = ["run", "--base-url", server.url, "--tag", "scripted", "--trials", "2", "--concurrency", "1", *LOGIN]
    stage.cowscore(
        site,
        ["score", *scored],
        ["adopt", sessions["adopted"]],
        ["promote", sessions["promoted"], "--by", "Rosa", "--comment", "A fine label."],
        ["promote", sessions["unreleased"], "--by", "Rosa"],
        ["discard", sessions["discarded"]],
        [*run, "--label", "good", "--agent", "tests.release.agent.obey"],
        [*run, "--label", "bad", "--agent", "tests.release.agent.blunder"],
    )
    others = site.database.query("SELECT id::text, role FROM cowscore_session ORDER BY created_at")
    others = [(session, role) for session, role in others if session not in sessions.values()]
    kinds = {"agent": "trial", "reference": "replay"}
    return sessions | {f"{kinds[role]}-{number}": session for number, (session, role) in enumerate(others, 1)}


def dump(services, site):
    """Plain SQL that a driver can run: INSERTs in place of COPY, no owners, and none of psql's own commands."""
    command = [services.postgres.bin / "pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=100"]
    text = subprocess.run([*command, site.database.url], capture_output=True, check=True).stdout
    lines = [line for line in text.splitlines(True) if not line.startswith((b"\\restrict ", b"\\unrestrict "))]
    text = b"".join(lines)
    for local in (str(ROOT), str(services.workspace.path), sys.prefix, site.api_key, site.database.name):
        assert local.encode() not in text, f"The dump holds {local}"
        assert local.encode().hex().encode() not in text, f"A held effect holds {local}"
    return text


def main():
    folder = stage.DUMPS / version("cowscore-django")
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's dump is written only once.")
    with Services(private=True) as services, stage.empty_host(services) as (site, mailbox):
        site.manage("migrate")
        site.manage("seed", f"--password={PASSWORD}")
        server = site.serve(workers=1)
        sessions = work(site, server, mailbox)
        text = dump(services, site)
        expected = readings.read(site, stage.admin_client(server), sessions)
        [(postgres,)] = site.database.query("SHOW server_version_num")
        server.stop()
    folder.mkdir(parents=True)
    (folder / "database.sql.gz").write_bytes(gzip.compress(text, mtime=0))
    heading = f"# What cowscore-django {folder.name} said of its own dump, on Django {version('django')}"
    heading += f" and PostgreSQL {int(postgres) // 10000}.\n"
    (folder / "expected.yaml").write_text(heading + readings.as_yaml(expected), encoding="utf-8")


if __name__ == "__main__":
    main()
