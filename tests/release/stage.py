"""The host that a dump is written on and restored to, and what is read from it."""

import contextlib
import gzip
import json
import os
import shutil
from email import message_from_bytes
from pathlib import Path

import yaml
from aiosmtpd.controller import Controller

from devtools import ROOT
from devtools.services import free_port
from devtools.services.redis import PrivateRedis
from tests.support.browser import log_in

HERE = Path(__file__).parent
DUMPS = HERE / "dumps"
RELEASES = sorted(folder.name for folder in DUMPS.glob("[0-9]*"))
LOGIN = ["--header", "Authorization: Token evalsite-token-agent"]


class Mailbox:
    """A mail server's handler. It keeps what it is sent, or turns it away while `refusing` is set."""

    def __init__(self):
        self.messages, self.refusing = [], False

    async def handle_DATA(self, server, session, envelope):
        if self.refusing:
            return "451 Try again later"
        message = message_from_bytes(envelope.content)
        self.messages.append((envelope.rcpt_tos, message["Subject"], message.get_payload().strip()))
        return "250 OK"


@contextlib.contextmanager
def empty_host(services):
    """The site in host/ on an empty database, and its mailbox. It has a working directory and a Redis of its own."""
    with contextlib.ExitStack() as cleanup:
        redis = PrivateRedis()  # the keys in a dump are fixed, so they cannot share a server
        redis.start(services.workspace)
        cleanup.callback(redis.stop)
        mailbox = Mailbox()
        smtp = Controller(mailbox, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        smtp.start()
        cleanup.callback(smtp.stop)
        database = services.postgres.create()
        cleanup.callback(services.postgres.drop, database)
        directory = services.workspace.new_path("release")
        directory.mkdir()
        shutil.copy(ROOT / "manage.py", directory)
        env = {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
            "EVALSITE_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}",
        }
        options = {"settings": "tests.release.host.settings", "directory": directory, "redis_url": redis.url}
        yield services.site(database).variant(env=env, **options), mailbox


def restore(site, release):
    """Load a release's dump into the site's empty database. It still has to be migrated."""
    site.database.query(gzip.decompress((DUMPS / release / "database.sql.gz").read_bytes()).decode())


def load(release, name):
    return yaml.safe_load((DUMPS / release / name).read_text(encoding="utf-8"))


def cowscore(site, *calls):
    """Run the command once for each list of arguments, all in one process, and return what each call printed."""
    return json.loads(site.run("-m", "tests.release.commands", json.dumps(calls), check=True).stdout)


def admin_client(server):
    return server.client(user=None, cookies={"sessionid": log_in(server, "admin")})
