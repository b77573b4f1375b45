"""Run in the planner's shell. Prints, for each session, its headline and what the policy decided."""

import json

from django.core.management import call_command
from django.utils import timezone

from cowscore_django import finish_session, open_session, operation
from cowscore_django.models import Review
from tests.admin.planner.models import Person, Space, Tag, Ticket, TicketAssignee, TicketLabel


def tell():
    call_command("migrate", run_syncdb=True, verbosity=0)
    ann, bob, carol = (Person.objects.create(name=name) for name in ("Ann", "Bob", "Carol"))
    ui, bug = (Tag.objects.create(name=name) for name in ("ui", "bug"))
    scope = {name: Space.objects.create(name=name) for name in ("project", "workspace")}
    ticket = Ticket.objects.create(name="WEB-7", **scope)

    def save(by, roles, labels, **values):
        Ticket.objects.filter(pk=ticket.pk).update(updated_by=by, updated_at=timezone.now(), **values)
        common = {"ticket": ticket, "created_by": by, "updated_by": by, **scope}
        for model in (TicketAssignee, TicketLabel):
            model.objects.filter(ticket=ticket, deleted_at=None).update(deleted_at=timezone.now())
        TicketAssignee.objects.bulk_create(TicketAssignee(assignee=p, role=role, **common) for p, role in roles.items())
        TicketLabel.objects.bulk_create(TicketLabel(label=label, **common) for label in labels)

    def reviewed(*steps):
        session = open_session()
        for step in steps:
            with operation(session):
                step()
        finish_session(session)
        return Review.objects.get(pk=session.pk).headline, session.operations.last().decision

    save(ann, {ann: 1}, [ui])
    found = [
        reviewed(lambda: save(bob, {ann: 1, carol: 1}, [ui]), lambda: save(bob, {ann: 1, carol: 1}, [ui, bug])),
        reviewed(lambda: save(bob, {bob: 2}, [ui], due="2031-05-05")),
    ]
    print(json.dumps(found))
