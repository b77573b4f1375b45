"""The review queue, and the addresses of the review pages."""

from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods, require_safe

from cowscore_django import context
from cowscore_django.admin.backlog import catch_up_a_little
from cowscore_django.admin.filters import QueueAgentFilter
from cowscore_django.admin.pages import ReadOnlyAdmin
from cowscore_django.admin.review.page import ReviewPage
from cowscore_django.errors import UnknownSession
from cowscore_django.models import Release, Review, Session, Trial
from cowscore_django.promotion import previews
from cowscore_django.promotion.promote import UNDECIDED
from cowscore_django.sessions import get_session
from cowscore_django.sessions.lifecycle import expire_overdue


class ReviewAdmin(ReadOnlyAdmin):
    change_list_template = "cowscore/admin/review/queue.html"
    list_display = ("agent", "work", "state", "finished")
    list_filter = (QueueAgentFilter,)
    search_fields = (
        *("session__agent", "session__task__slug", "session__id", "session__prompt", "session__requested_by"),
        *("summary", "headline"),
    )
    ordering = ("-session__created_at",)
    list_per_page = 50
    show_full_result_count = False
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
        # Inside ATOMIC_REQUESTS nothing could be re-run, and locks would be kept while the page is rendered.
        queue = transaction.non_atomic_requests(protect(self.queue))
        review = transaction.non_atomic_requests(protect(require_http_methods(["GET", "HEAD", "POST"])(self.review)))
        return [
            path("", queue, name="cowscore_review_changelist"),
            path("<uuid:session_id>/", review, name="cowscore_review_change"),
            path("<uuid:session_id>/all/", protect(require_safe(self.everything)), name="cowscore_review_everything"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        reviews = Review.objects.annotate(unsent=Exists(Release.objects.filter(session=OuterRef("pk"))))
        # Written so that PostgreSQL can tell a long queue from a short one. It cannot estimate `session__trial=None`,
        # or the outbox as a subquery, and then goes through every session.
        in_run = Exists(Trial.objects.filter(session=OuterRef("pk")))
        unsent = set(Release.objects.values_list("session", flat=True))
        real = Q(~in_run, session__role=Session.Role.AGENT, session__is_evaluation=None)
        found = reviews.filter(Q(real, waiting__gt=0, session__status__in=UNDECIDED) | Q(pk__in=unsent))
        return found.select_related("session__task", "session__score").defer("session__frozen_task", "session__schema")

    def queue(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        expire_overdue()
        real = Session.objects.filter(role=Session.Role.AGENT, status__in=UNDECIDED, is_evaluation=None, trial=None)
        catch_up_a_little(request, real)
        response = self.changelist_view(request, {"title": "Review queue"})
        listed = getattr(response, "context_data", {}).get("cl")  # it is rendered after we return
        # With a backlog, every load would spend its whole budget on checks. There they wait for the button.
        if listed and (not listed.multi_page or request.method == "POST"):
            previews.check_some(review for review in listed.result_list if _undecided(review))
        return response

    def review(self, request: HttpRequest, session_id: UUID) -> HttpResponse:
        page = self._page(request, session_id)
        return page.post() if request.method == "POST" else page.get()

    def everything(self, request: HttpRequest, session_id: UUID) -> HttpResponse:
        return self._page(request, session_id).everything()

    def _page(self, request: HttpRequest, session_id: UUID) -> ReviewPage:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            return ReviewPage(self, request, get_session(session_id))
        except UnknownSession as error:
            raise Http404(str(error)) from error

    @admin.display(ordering="session__agent")
    def agent(self, review: Review) -> str:
        return review.session.agent or "unnamed"

    @admin.display(description="asked, and waiting", ordering="waiting")
    def work(self, review: Review) -> str:
        lines = (review.headline or review.summary).splitlines() if _undecided(review) else []
        shown = {"session": review.session, "lines": lines, "waiting": _undecided(review) and review.waiting}
        return render_to_string("cowscore/admin/review/queue_work.html", shown)

    @admin.display(description="state", ordering="conflicts")
    def state(self, review: Review) -> str:
        shown = {"review": review, "undecided": _undecided(review), "too_large": previews.too_large(review.session)}
        return render_to_string("cowscore/admin/review/queue_state.html", shown)

    @admin.display(ordering="session__finished_at")
    def finished(self, review: Review) -> str:
        return render_to_string("cowscore/admin/review/queue_finished.html", {"session": review.session})


def _undecided(review: Review) -> bool:
    return bool(review.waiting) and review.session.status in UNDECIDED
