"""`manage.py cowscore` without a new process for each call. As a program, it takes a JSON list of argument lists."""

import contextlib
import io
import json
import sys

import django
from django.core.management import CommandError, call_command


def cowscore(*arguments, status=0):
    """What the command prints on stdout."""
    stdout, stderr, actual = io.StringIO(), io.StringIO(), 0
    try:
        with contextlib.redirect_stderr(stderr):
            call_command("cowscore", *map(str, arguments), stdout=stdout, stderr=stderr)
    except SystemExit as error:
        actual = error.code
    except CommandError as error:
        actual = error.returncode
        print(error, file=stderr)
    assert actual == status, f"cowscore {arguments} exited with {actual}:\n{stdout.getvalue()}{stderr.getvalue()}"
    return stdout.getvalue()


if __name__ == "__main__":
    django.setup()
    print(json.dumps([cowscore(*arguments) for arguments in json.loads(sys.argv[1])]))
