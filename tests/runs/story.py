"""Runs that several test modules read: one agent on a host with a flaw and without it, and an agent that misbehaves."""

import functools
from types import SimpleNamespace

from tests.runs.driving import OBEY, edit, load, run

NASTY = "=HYPERLINK(1);@x\n<script>alert(1)</script> ]]> [/bold] \x1b[2J\x00\ufffe &"


@functools.cache
def tell(server):
    clumsy = edit(12, estimate=21)
    clumsy["prompt"] = (
        f"GET /api/issues/?search=zebra\nPOST /api/labels/ {{}}\nPOST /api/tickets/3/\n{clumsy['prompt']}"
    )
    wrong = {**edit(13, estimate=21), "prompt": 'PATCH /api/comments/1/ {"body": "<b>no</b>"}'}
    tag = load(*(edit(issue, due_date="2031-05-05") for issue in range(1, 7)), clumsy, wrong)
    flawed = server.site.variant(env={"EVALSITE_IGNORED_FIELDS": "due_date"}).serve(workers=1)
    try:
        run(flawed, tag, label=f"{tag}-flawed")
    finally:
        flawed.stop()
    run(server, tag, label=f"{tag}-fixed")
    octal = "".join(f"\\{byte:03o}" for byte in NASTY.encode())
    agent = f"{OBEY} >&2; printf '{octal}'; printf '{octal}' >&2; case $COWSCORE_TASK in *-01) exit 1; esac"
    nasty = f"=1+1 <i>[/b]{tag[::-1]}"
    run(server, load(edit(7, estimate=21), edit(8, estimate=21), edit(99999, estimate=1)), agent=agent, label=nasty)
    return SimpleNamespace(tag=tag, flawed=f"{tag}-flawed", fixed=f"{tag}-fixed", nasty=nasty)
