"""A job of Nautobot's does in a session what it does on a Celery worker."""

import contextlib

import pytest

from devtools.services import wait_until
from devtools.services.processes import Process
from tests.acceptance.projects import append
from tests.hosts.nautobot.host import Nautobot

JOB = """
from django.contrib.contenttypes.models import ContentType
from nautobot.dcim.models import Manufacturer
from nautobot.extras.models import Job

job = Job.objects.get(job_class_name="ImportObjects")
print(job.pk, ContentType.objects.get_for_model(Manufacturer).pk)
"""
IMPORTS = {"SUCCESS": "name,description\nBolt,one\nNut,two\n", "FAILURE": "name,description\nWasher,three\n,nameless\n"}


@pytest.fixture(scope="module")
def nautobot(services, tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        host = Nautobot(services, tmp_path_factory.mktemp("nautobot"), cleanup)
        append(host.site.directory / "nautobot_config.py", "CELERY_TASK_ALWAYS_EAGER = False")
        host.start({})
        site = host.site
        command = [str(site.python), "manage.py", "celery", "worker", "--concurrency=1", "--loglevel=INFO"]
        worker = Process(site.workspace, "celery", command, cwd=site.directory, env=site.environ)
        cleanup.callback(worker.stop)
        worker.wait_for_log(" ready.")
        host.servers = [site.serve(workers=1, options=["--threads=4"]), site.serve_with_session_server(workers=1)]
        for server in host.servers:
            cleanup.callback(server.stop)
        host.job, host.content_type = host.python(JOB).splitlines()[-1].split()
        yield host


def outcome(host, server, session, csv):
    client = server.client(user=None, session=session)
    client.timeout, client.headers["Authorization"] = 120, "Token " + host.ids["ada's key"]

    def get(path):
        return client.get(f"/api/{path}").raise_for_status().json()

    data = {"content_type": int(host.content_type), "csv_data": csv}
    started = client.post(f"/api/extras/jobs/{host.job}/run/", json={"data": data})
    assert started.status_code == 201, started.text
    path = f"extras/job-results/{started.json()['job_result']['id']}/"
    wait_until(lambda: get(path)["date_done"], "the job's end")
    return {
        "status": get(path)["status"]["value"],
        "result": get(path)["result"],
        "log": [(entry["log_level"], entry["grouping"], entry["message"]) for entry in get(f"{path}logs/")],
        "rows": [(row["name"], row["description"]) for row in get("dcim/manufacturers/")["results"]],
    }


@pytest.mark.parametrize("status", IMPORTS)
def test_an_import_job(nautobot, status):
    database = nautobot.site.database
    before = database.checksums()
    inside = [outcome(nautobot, server, server.control.open(), IMPORTS[status]) for server in nautobot.servers]
    assert database.checksums() == before

    real = outcome(nautobot, nautobot.servers[0], None, IMPORTS[status])
    assert database.checksums() != before
    assert (real["status"], bool(real["log"])) == (status, True)
    assert inside == [real, real]
