"""Open a session, and print its id."""

from argparse import ArgumentParser, Namespace

from cowscore_django.api.documents import session_document
from cowscore_django.errors import TaskError
from cowscore_django.management.verbs._host_options import add_host_options, host_options
from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", metavar="SLUG", help="the task to score it against")
    parser.add_argument("--reference", action="store_true", help="record the right way to do the task")
    parser.add_argument("--agent", metavar="LABEL", default="", help="who is working in it")
    parser.add_argument("--prompt", metavar="TEXT", default="", help="what the agent was asked, for the reviewer")
    parser.add_argument("--requested-by", metavar="NAME", default="", help="who asked, for the reviewer")
    parser.add_argument("--seed", metavar="TEXT", help="the same seed draws the same `vars` (default: random)")
    add_host_options(parser)


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django.references import open_session

    role = "reference" if options.reference else "agent"
    base_url, headers = host_options(options)
    for_reviewer = {"prompt": options.prompt, "requested_by": options.requested_by}
    session = open_session(
        options.task, role, options.agent, **for_reviewer, headers=headers, base_url=base_url, seed=options.seed
    )
    if session.status == session.Status.ERRORED:
        raise TaskError(f"Session {session.pk} is errored: {session.reason}")
    out.line(session.pk)
    if session.task and session.frozen_task["prompt"] != session.task.prompt and not out.as_json:
        out.warn(f"Its prompt: {session.frozen_task['prompt']}")
    out.json(session_document(session))
