"""One request to a session's review page: show it, or do what its form asks."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize

from cowscore_django.admin.pages import ReadOnlyAdmin, page_of
from cowscore_django.admin.review.conflicts import Findings
from cowscore_django.admin.review.sheet import ReviewSheet, numbers_in
from cowscore_django.errors import BadRequest, CowscoreError
from cowscore_django.models import AuditEntry, Release, Session
from cowscore_django.promotion import Refused, audit, outbox, previews, promote_session
from cowscore_django.promotion.decisions import discard
from cowscore_django.promotion.previews import Preview
from cowscore_django.promotion.promote import RerunBusy
from cowscore_django.promotion.results import numbered
from cowscore_django.promotion.wording.lines import NetEffect
from cowscore_django.sessions import get_session

Event = AuditEntry.Event


class ReviewPage:
    def __init__(self, admin: ReadOnlyAdmin, request: HttpRequest, session: Session) -> None:
        self.admin, self.request, self.sheet = admin, request, ReviewSheet(session)
        form = request.POST
        self.comment = form.get("comment", "")
        # The buttons that offer a way forward carry a value of their own, in place of an action.
        self.accept, self.rows = form.get("accept", ""), bool(form.get("rows"))
        self.action = "promote" if self.accept or self.rows else "preview" if "choose" in form else form.get("action")
        self.ticked = numbers_in(form.getlist("choose") or form.getlist("operations"))
        self.offer_rows = False

    def get(self) -> HttpResponse:
        sheet, preview = self.sheet, None
        self.ticked = sheet.first_ticks
        if sheet.offered and self.request.method == "GET":
            audit.catch_up(sheet.session)
            preview = self._remembered(previews.glance(sheet.session, sheet.choice(sheet.offered)), sheet.offered)
        return self._render(preview)

    def post(self) -> HttpResponse:
        try:
            if "retry" in self.request.POST or "give_up" in self.request.POST:
                return self._mend_outbox()
            return self._discard() if self.action == "discard" else self._promote()
        except CowscoreError as error:
            self.sheet = ReviewSheet(get_session(self.sheet.session.pk))
            return self._overtaken() or self._refused(error)

    def everything(self) -> HttpResponse:
        """Every row and effect of some operations, a page at a time."""
        sheet, request = self.sheet, self.request
        numbers = numbers_in(request.GET.getlist("operations")) or None
        steps = sheet.steps(numbers)
        net = NetEffect(sheet.work, steps, sheet.names)
        bookkeeping = set(net.bookkeeping)
        rows = page_of(request, sorted(net.rows, key=lambda row: row in bookkeeping), size=25)
        cards = [card for card in sheet.effects(steps) if card.effect.state != "private"]
        return self.admin.render(
            request,
            "cowscore/admin/review/everything.html",
            f"All of {numbered(numbers)}" if numbers else "All rows and effects",
            crumbs=[(self._title, self._address)],
            back=self._address,
            rejected=any(step.rejected for step in steps),
            page=rows,
            rows=[sheet.row(row, row in bookkeeping) for row in rows],
            effects=page_of(request, sorted(cards, key=lambda card: card.bookkeeping), "effects", 25),
        )

    def _promote(self) -> HttpResponse:
        if self.action not in ("preview", "promote"):
            raise BadRequest("Choose to preview, promote or discard.")
        if not self.ticked:
            raise BadRequest("Tick at least one operation.")
        sheet, dry_run = self.sheet, self.action == "preview"
        promotion = promote_session(
            sheet.session,
            sheet.choice(self.ticked),
            dry_run,
            self.request.user,
            comment=self.comment,
            force=dry_run or bool(self.request.POST.get("force")),
            rows=self.rows,
            accept=self.accept,
        )
        if dry_run:
            return self._render(self._remembered(Preview(promotion), self.ticked))
        self._say(f"Promoted {numbered(self.ticked)}.")
        for row, name, was, now in Findings(sheet, promotion).recomputed[:5]:
            self._say(f"The app worked out the {name} of {row} afresh: {now}, not {was}.", messages.INFO)
        return self._onward()

    def _discard(self) -> HttpResponse:
        if not discard(self.sheet.session, self.request.user, self.comment):
            raise BadRequest("It is already discarded.")
        self._say("Discarded what was not promoted.")
        return self._onward()

    def _mend_outbox(self) -> HttpResponse:
        session, form = self.sheet.session, self.request.POST
        wanted = [text for text in (form.get("retry"), form.get("give_up")) if text and text.isdecimal()]
        entry = Release.objects.filter(session=session, effect__in=[int(text[:18]) for text in wanted]).first()
        if form.get("retry") == "all":
            self._report(outbox.release_pending(session))
        elif entry is None:
            self._say("That is no longer waiting to be sent.", messages.INFO)
        elif "retry" in form:
            self._report(outbox.retry(entry))
        else:
            with transaction.atomic():
                if given_up := outbox.give_up(entry):
                    audit.record_giving_up(entry.effect, audit.Decider.of(self.request.user, ""))
            self._say("It will not be sent." if given_up else "Too late: it is being sent.", messages.INFO)
        return HttpResponseRedirect(self._address)

    def _report(self, report: outbox.ReleaseReport) -> None:
        if report.released:
            self._say(f"Sent {report.released} effect{pluralize(report.released)}.")
        if report.errors:
            self._say(f"{len(report.errors)} did not get through yet.", messages.WARNING)

    def _overtaken(self) -> HttpResponse | None:
        """Answer a form whose question has been settled since: by the first click of two, or by someone else."""
        sheet = self.sheet
        entries = AuditEntry.objects.filter(session_id=sheet.session.pk).only("event", "reviewer", "comment")
        taken = [step.number for step in sheet.steps(self.ticked) if step.operation.promoted_at]
        if sheet.session.status == Session.Status.DISCARDED:
            last, what = entries.filter(event=Event.DISCARDED, number=None).first(), "discarded this session"
        elif sheet.session.status == Session.Status.PROMOTED:
            last, what = entries.filter(event=Event.PROMOTED).first(), "promoted this session"
        elif taken and self.action != "discard":
            last, what = entries.filter(event=Event.PROMOTED, number__in=taken).first(), f"promoted {numbered(taken)}"
        else:
            return None
        me = audit.Decider.of(self.request.user, self.comment[: audit.LONGEST_COMMENT])
        meant = Event.DISCARDED if self.action == "discard" else Event.PROMOTED
        done = self.action == "discard" or (self.action == "promote" and len(taken) == len(self.ticked))
        if done and last and (last.event, last.reviewer, last.comment) == (meant, me.name, me.comment):
            self._say(f"You have already {what}. Nothing was done twice.")
            return self._onward()
        news = f"Your click did nothing: {last.reviewer if last and last.reviewer else 'someone'} has already {what}."
        if sheet.offered:  # the form is still there, and keeps the comment
            self._say(news, messages.WARNING)
            return self._render(None)
        if me.comment:
            if not entries.filter(event=Event.COMMENTED, reviewer=me.name, comment=me.comment).exists():
                audit.record(sheet.session, Event.COMMENTED, me, f"came to {self.action} it after it was decided")
            news += " Your comment is in the audit."
        self._say(news, messages.WARNING)
        return HttpResponseRedirect(self._address)

    def _refused(self, error: CowscoreError) -> HttpResponse:
        if isinstance(error, Refused):
            if self.action == "promote":
                self._say("Nothing was promoted. The reason is below.", messages.ERROR)
            return self._render(self._remembered(Preview(error.promotion), self.ticked))
        self.offer_rows = isinstance(error, RerunBusy)
        self._say(str(error.__cause__ if self.offer_rows else error), messages.ERROR)
        return self._render(None)

    def _remembered(self, preview: Preview, numbers: Iterable[int]) -> Preview:
        if self.sheet.choice(set(numbers)) is None:
            previews.remember(self.sheet.work, self.sheet.names, preview)
        return preview

    def _onward(self) -> HttpResponse:
        """To the queue, unless something here still needs the reviewer."""
        session = get_session(self.sheet.session.pk)
        undecided = session.status not in (Session.Status.PROMOTED, Session.Status.DISCARDED)
        stay = undecided or Release.objects.filter(session=session).exists()
        return HttpResponseRedirect(self._address if stay else self.admin.url("cowscore_review_changelist"))

    def _render(self, preview: Preview | None) -> HttpResponse:
        sheet = self.sheet
        ticked = self.ticked & sheet.offered
        shown: dict[str, Any] = {
            "sheet": sheet,
            "session": sheet.session,
            "net": sheet.net_effect(sheet.choice(ticked or sheet.offered) if sheet.offered else None),
            "findings": Findings(sheet, preview.promotion) if preview and preview.promotion else None,
            "problem": preview.problem if preview else "",
            "offer_rows": self.offer_rows,
            "ticked": ticked,
            "comment": self.comment,
            "forced": bool(self.request.POST.get("force")),
            "longest_comment": audit.LONGEST_COMMENT,
        }
        return self.admin.render(self.request, "cowscore/admin/review/page.html", self._title, **shown)

    def _say(self, text: str, level: int = messages.SUCCESS) -> None:
        self.admin.message_user(self.request, text, level)

    @property
    def _title(self) -> str:
        return f"Review of {self.sheet.session.agent or 'an unnamed agent'}"

    @property
    def _address(self) -> str:
        return self.admin.url("cowscore_review_change", self.sheet.session.pk)
