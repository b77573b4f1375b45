from datetime import datetime, timedelta, timezone
from typing import Any

import yaml
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction
from rest_framework.authtoken.models import Token

from evalsite.tracker.models import Comment, Cycle, Issue, Label, Project, State

OPENED = datetime(2025, 1, 6, 9, tzinfo=timezone.utc)


class Command(BaseCommand):
    help = "Fill an empty database from fixtures/seed.yaml. Ids follow the order of that file."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--password", help="every user's password; without one, nobody can log in to the pages")

    @transaction.atomic
    def handle(self, *args: Any, password: str | None, **options: Any) -> None:
        if User.objects.exists() or Project.objects.exists():
            raise CommandError("This database already has users or projects, so nothing was added.")
        seed = yaml.safe_load((settings.BASE_DIR / "fixtures" / "seed.yaml").read_text(encoding="utf-8"))

        hashed = make_password(password)
        for row in seed["users"]:
            user = User.objects.create(
                **row, email=f"{row['username']}@example.com", password=hashed, date_joined=OPENED
            )
            Token.objects.create(user=user, key=f"evalsite-token-{user.username}")
        Token.objects.update(created=OPENED)
        State.objects.bulk_create(State(**row) for row in seed["states"])
        Label.objects.bulk_create(Label(**row) for row in seed["labels"])
        for row in seed["projects"]:
            add_project(**row)
        self.stdout.write(f"Added {Project.objects.count()} projects and {Issue.objects.count()} issues.")


def add_project(lead: str, cycles: list[dict[str, Any]], issues: list[dict[str, Any]], **fields: Any) -> None:
    project = Project.objects.create(lead=User.objects.get(username=lead), **fields)
    Cycle.objects.bulk_create(Cycle(project=project, **row) for row in cycles)
    for row in issues:
        add_issue(project, row)


def add_issue(project: Project, row: dict[str, Any]) -> None:
    reporter = User.objects.get(username=row.pop("by")) if "by" in row else project.lead
    labels, assignees, comments = (row.pop(name, []) for name in ("labels", "assignees", "comments"))
    row["state"] = State.objects.get(name=row["state"])
    if "cycle" in row:
        row["cycle"] = project.cycles.get(name=row["cycle"])
    if "parent" in row:
        row["parent"] = project.issues.get(number=row["parent"])
    issue = Issue.objects.create(project=project, created_by=reporter, updated_by=reporter, **row)
    for name in labels:
        issue.labels.add(Label.objects.get(name=name))
    for name in assignees:
        issue.assignees.add(User.objects.get(username=name))
    for author, body in comments:
        Comment.objects.create(issue=issue, author=User.objects.get(username=author), body=body)

    # Saving stamped everything with the present; the same dates every time make results repeatable.
    opened = OPENED + timedelta(days=2 * issue.number, hours=project.pk)
    touched = opened + timedelta(days=1)
    completed = touched if issue.state.closed else None
    Issue.objects.filter(pk=issue.pk).update(created_at=opened, updated_at=touched, completed_at=completed)
    issue.comments.update(created_at=touched, updated_at=touched)
