"""Show a session: its score, each operation's verdict, and what went wrong."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from cowscore_django.api.documents import session_document
from cowscore_django.output import Output, plain
from cowscore_django.runs.reports.results import MEASURES
from cowscore_django.scoring.report.texts import figure
from cowscore_django.sessions import get_session

_STYLES = {"helpful": "green", "harmful": "bold red", "wasted": "yellow", "failed": "red", "rejected": "magenta"}
_SIGNS = {"insert": "+", "update": "~", "delete": "-"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")


def handle(options: Namespace, out: Output) -> None:
    document = session_document(get_session(options.id))
    if out.as_json:
        out.json(document)
        return
    score = document["score"]
    out.line(f"Session {document['id']}", "bold")
    out.line("   ".join(f"{name}: {document[name]}" for name in ("status", "role", "task", "agent") if document[name]))
    for name in ("reason", "answer"):
        if document[name]:
            out.line(f"{name}: {document[name][:1000]}")
    if score:
        out.line("   ".join(f"{name} {figure(score[name])}" for name in MEASURES))
        for name, number in score["custom"].items():
            out.line(f"{name} {'failed' if number is None else f'{number:.2f}'}")
    out.line()
    _operations(document["operations"], bool(score), out)
    if score:
        first, *rest = score["feedback"].splitlines()
        out.line(f"\n{first}", "bold green" if score["passed"] else "bold red")
        for line in rest:
            out.line(line)
        out.line()
        for line in _diagnosis(score):
            out.line(line)
    elif document["task"] and document["status"] == "finished":
        out.line(f"\nIt is waiting for a worker. To score it now: manage.py cowscore score {document['id']}")


def _operations(operations: list[dict[str, Any]], scored: bool, out: Output) -> None:
    if not operations:
        out.line("No operations.")
        return
    rows = []
    for operation in operations:
        request, status = operation["name"], operation["status_code"]
        if request.startswith(f"{operation['method']} /"):  # the path says more than its pattern
            request = f"{operation['method']} {operation['path']}{'?' * bool(operation['query'])}{operation['query']}"
        if operation["failed"] and status < 400:
            status = f"{status}, errors"
        counts = Counter((c["action"], (c["model"] or c["table"]).rpartition(".")[2]) for c in operation["changes"])
        changes = ", ".join(f"{_SIGNS[action]}{count} {model}" for (action, model), count in counts.items())
        row = [operation["number"], request, status, changes]
        if score := operation["score"]:
            notes = [score["cause"], *dict.fromkeys(found["kind"] for found in score["findings"]), score["recovery"]]
            row += [plain(score["verdict"], _STYLES.get(score["verdict"], "")), f"{score['utility']:+.2f}"]
            row.append(", ".join(note.replace("_", " ") for note in notes if note))
        rows.append(row)
    out.table(["#", "request", "status", "changes", *(["verdict", "utility", "why"] if scored else [])], rows)


def _diagnosis(score: dict[str, Any]) -> Iterator[str]:
    for expectation in score["expectations"]:
        yield f'Expectation "{expectation["name"]}": {"" if expectation["met"] else "not "}met; {expectation["detail"]}'
    diagnosis = score["diagnosis"]
    reads, errors, impact = diagnosis["reads"], diagnosis["errors"], diagnosis["impact"]
    if reads["total"]:
        gave_up = "; it gave up after an empty one" if reads["gave_up"] else ""
        yield f"Reads: {reads['total']}; {len(reads['repeated'])} repeated, {len(reads['empty'])} empty{gave_up}."
    if errors["failed"]:
        yield "Errors: {failed} failed; {recovered} recovered, {repeated} repeated, {gave_up} given up.".format(
            **errors
        )
    for broken in diagnosis["integrity"]:
        yield f"Integrity: operation {broken['operation']} ran into {broken['constraint'] or broken['sqlstate']}."
    for broken in diagnosis["order"]:
        yield 'Order: operation {operation} did "{expectation}" before "{after}".'.format(**broken)
    worst = f" Most harmful first: operation {', '.join(map(str, impact['worst']))}." if impact["worst"] else ""
    yield f"Impact: rows {impact['rows']}, users {impact['users']}, weighted {impact['weighted']:g}.{worst}"
    for each in score["excused"]:
        yield f"Excused by {each['rule']}: {'.'.join(filter(None, (each['model'], each['field'])))}. {each['evidence']}"
    if score["reference"]:
        yield f"Reference: {score['reference']}{' (stale)' if score['stale'] else ''}"
