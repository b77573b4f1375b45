"""The review queue, and the page on which a person promotes or discards a session's work."""

from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_http_methods

from cowscore_django import context
from cowscore_django.admin.pages import ReadOnlyAdmin
from cowscore_django.admin.review_sheet import ReviewSheet
from cowscore_django.errors import BadRequest, CowscoreError, UnknownSession
from cowscore_django.models import Review, Session
from cowscore_django.promotion import Promotion, Refused, audit, promote_session
from cowscore_django.promotion.decisions import discard
from cowscore_django.promotion.promote import UNDECIDED
from cowscore_django.promotion.results import numbered
from cowscore_django.sessions import get_session
from cowscore_django.templatetags.cowscore_admin import badge, figure


class QueueAgentFilter(admin.SimpleListFilter):
    title = parameter_name = "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        agents = model_admin.get_queryset(request).values_list("session__agent", flat=True)
        return [(agent, agent) for agent in agents.order_by("session__agent").distinct() if agent]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        name = self.value()
        return queryset.filter(session__agent=name.replace("\0", "")) if name else queryset


class ReviewAdmin(ReadOnlyAdmin):
    change_list_template = "cowscore/admin/review_queue.html"
    list_display = ("agent", "task", "work", "policies", "result", "finished")
    list_filter = (QueueAgentFilter,)
    search_fields = ("session__agent", "session__task__slug", "session__id", "summary")
    ordering = ("-session__created_at",)
    actions = None

    class Media:
        css = {"all": ("cowscore/review.css",)}

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        # The middleware refuses an agent first. This holds even where the host has mounted the pages elsewhere.
        return context.current() is None and request.user.has_perm("cowscore.promote_session")

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """Asked when a session is deleted, which cascades to its Review. There is no page for it here."""
        return request.user.has_perm("cowscore.delete_session")

    def get_urls(self) -> list[URLPattern]:
        protect = self.admin_site.admin_view
        # Inside ATOMIC_REQUESTS, a promotion would keep its locks while the page is rendered.
        review = transaction.non_atomic_requests(protect(require_http_methods(["GET", "HEAD", "POST"])(self.review)))
        return [
            path("", protect(self.queue), name="cowscore_review_changelist"),
            path("<uuid:session_id>/", review, name="cowscore_review_change"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        waiting = Review.objects.filter(waiting__gt=0, session__status__in=UNDECIDED)
        real = waiting.filter(session__role=Session.Role.AGENT, session__trial=None)
        return real.select_related("session__task", "session__score").defer("session__frozen_task", "session__schema")

    def queue(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        audit.catch_up()
        return self.changelist_view(request, {"title": "Review queue"})

    def review(self, request: HttpRequest, session_id: UUID) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            sheet = ReviewSheet(get_session(session_id))
        except UnknownSession as error:
            raise Http404(str(error)) from error
        promotion: Promotion | None = None
        if request.method == "POST":
            try:
                decided = self._decide(request, sheet)
            except Refused as refusal:
                decided = refusal.promotion
            except CowscoreError as error:
                self.message_user(request, str(error), messages.ERROR)
                sheet, decided = ReviewSheet(get_session(session_id)), None
            if isinstance(decided, HttpResponse):
                return decided
            promotion = decided
        return self.render(
            request,
            "cowscore/admin/review.html",
            f"Review of {sheet.session.agent or 'an unnamed agent'}",
            sheet=sheet,
            session=sheet.session,
            promotion=promotion,
            ticked=sheet.ticked(request.POST.getlist("operations")) if request.method == "POST" else sheet.offered,
            comment=request.POST.get("comment", ""),
            forced=bool(request.POST.get("force")),
            longest_comment=audit.LONGEST_COMMENT,
        )

    def _decide(self, request: HttpRequest, sheet: ReviewSheet) -> HttpResponse | Promotion:
        session, action, comment = sheet.session, request.POST.get("action"), request.POST.get("comment", "")
        if action == "discard":
            discard(session, request.user, comment)
            self.message_user(request, "Discarded what was not promoted.", messages.SUCCESS)
            return HttpResponseRedirect(self.url("cowscore_review_changelist"))
        if action not in ("preview", "promote"):
            raise BadRequest("Choose to preview, promote or discard.")
        if not (ticked := sheet.ticked(request.POST.getlist("operations"))):
            raise BadRequest("Tick at least one operation.")
        # Ticking every box also promotes operations that only wrote ignored rows, which have no box of their own.
        numbers = None if ticked == {step.number for step in sheet.work.waiting} else ticked
        preview = action == "preview"
        force = preview or bool(request.POST.get("force"))
        promotion = promote_session(session, numbers, preview, request.user, comment=comment, force=force)
        if preview:
            return promotion
        done = f"Promoted {numbered(ticked)}: {promotion.summary or 'no row changes'}."
        self.message_user(request, done, messages.SUCCESS)
        for error in promotion.unreleased:
            self.message_user(request, f"{error} `cowscore promote {session.pk}` tries again.", messages.WARNING)
        if promotion.remaining:
            return HttpResponseRedirect(self.url("cowscore_review_change", session.pk))
        return HttpResponseRedirect(self.url("cowscore_review_changelist"))

    @admin.display(ordering="session__agent")
    def agent(self, review: Review) -> str:
        return review.session.agent or "unnamed"

    @admin.display(ordering="session__task__slug")
    def task(self, review: Review) -> str | None:
        return review.session.task.slug if review.session.task else None

    @admin.display(description="waiting", ordering="waiting")
    def work(self, review: Review) -> str:
        count = f"{review.waiting} operation{pluralize(review.waiting)}"
        return format_html('{}<br><span class="cow-muted">{}</span>', count, review.summary)

    @admin.display()
    def policies(self, review: Review) -> str | None:
        counts = (
            (review.rejected, "rejected", "bad"),
            (review.to_confirm, "to confirm", "warn"),
            (review.flagged, "flagged", "warn"),
        )
        return format_html_join(" ", "{}", ([badge(f"{n} {word}", tone)] for n, word, tone in counts if n)) or None

    @admin.display()
    def result(self, review: Review) -> str:
        if score := getattr(review.session, "score", None):
            return format_html("{} {}", badge("passed" if score.passed else "failed"), figure(score.overall))
        return badge(review.session.status)

    @admin.display(ordering="session__finished_at")
    def finished(self, review: Review) -> Any:
        return review.session.finished_at
