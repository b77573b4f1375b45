"""The pages of a run, of one of its trials, and of a comparison."""

from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from cowscore_django.admin import access
from cowscore_django.admin.pages import ReadOnlyAdmin, page_of
from cowscore_django.errors import CowscoreError, NotOpen
from cowscore_django.models import Operation, Run, Session, Trial
from cowscore_django.promotion.decisions import discard
from cowscore_django.runs.agents.transcripts import interleave
from cowscore_django.runs.reports.comparison import RunComparison
from cowscore_django.runs.reports.results import UNFINISHED, results_of
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.template_context import ReportLinks, bar, run_context
from cowscore_django.runs.runner import claims

_FILES = {
    "report.html": ("html", "trial", "text/html"),
    "junit.xml": ("junit", "trial", "application/xml"),
    "trials.csv": ("csv", "trial", "text/csv"),
    "operations.csv": ("csv", "operation", "text/csv"),
    "trials.jsonl": ("jsonl", "trial", "application/x-ndjson"),
    "operations.jsonl": ("jsonl", "operation", "application/x-ndjson"),
}


class RunAdmin(ReadOnlyAdmin):
    list_display = ("label", "agent_shown", "passed", "errors", "unfinished", "created_at")
    search_fields = ("label", "agent")
    actions = ("compare",)
    list_per_page = 25
    ordering = ("-created_at",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        # The rules of runs.reports.results, in SQL: use the session's score, or the trial's copy if it was pruned.
        errored = Q(trials__session__status="errored")
        scored = Q(trials__session__score__passed=True) | Q(trials__session__score=None, trials__score__passed=True)
        sound = Q(trials__session=None) | Q(trials__session__status__in=["scored", "finished", "discarded", "promoted"])
        unfinished = Q(trials__status__in=UNFINISHED)
        return Run.objects.annotate(
            trial_count=Count("trials"),
            passed_count=Count("trials", filter=Q(trials__status=Trial.Status.COMPLETED) & scored & sound),
            error_count=Count("trials", filter=Q(trials__status=Trial.Status.ERRORED) | errored & ~unfinished),
            unfinished_count=Count("trials", filter=unfinished),
        )

    def delete_model(self, request: HttpRequest, obj: Run) -> None:
        # Its sessions could be promoted once their trials are gone.
        for session in Session.objects.filter(trial__run=obj):
            with suppress(NotOpen):  # it has been promoted
                discard(session, request.user, f"Its run, {obj.label}, was deleted.")
        claims.reset(obj.trials.all())  # so that no worker goes on with one
        obj.delete()

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> None:
        for run in queryset:
            self.delete_model(request, run)

    @admin.display(description="agent")
    def agent_shown(self, run: Run) -> str:
        return run.agent_name or (run.agent if len(run.agent) <= 70 else "…" + run.agent[-69:])

    @admin.display(description="passed")
    def passed(self, run: Any) -> str:
        return f"{run.passed_count} of {run.trial_count}"

    @admin.display(description="errors")
    def errors(self, run: Any) -> int | None:
        return run.error_count or None

    @admin.display(description="unfinished")
    def unfinished(self, run: Any) -> int | None:
        return run.unfinished_count or None

    @admin.action(description="Compare the two selected runs", permissions=["view"])
    def compare(self, request: HttpRequest, chosen: QuerySet[Run]) -> HttpResponse | None:
        if len(runs := list(chosen.order_by("created_at")[:3])) != 2:
            self.message_user(request, "Select exactly two runs.", messages.WARNING)
            return None
        return redirect(f"{self.url('cowscore_run_compare')}?a={runs[0].pk}&b={runs[1].pk}")

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [
            path("compare/", guard(self.comparison_view), name="cowscore_run_compare"),
            path("trial/<int:pk>/", guard(self.trial_view), name="cowscore_trial"),
            path("<int:pk>/export/<str:name>", guard(self.export_view), name="cowscore_run_export"),
            *super().get_urls(),
        ]

    def _run(self, request: HttpRequest, pk: object) -> Run:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (text := str(pk)).isascii() or not text.isdigit() or len(text) > 18:
            raise Http404("There is no such run.")
        return get_object_or_404(Run.objects.all(), pk=text)

    def _links(self, request: HttpRequest, run: Run) -> ReportLinks:
        """Someone who may not see sessions is led to the operation's line on its trial's page."""
        trials = {str(session): pk for session, pk in run.trials.values_list("session", "pk")}

        def operation(session: str, number: int) -> str:
            if access.may(request, access.VIEW_SESSIONS) or session not in trials:
                return self.url("cowscore_operation", session, number)
            return f"{self.url('cowscore_trial', trials[session])}#operation-{number}"

        return ReportLinks(trial=lambda trial: self.url("cowscore_trial", trial.pk), operation=operation)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        run = self._run(request, object_id)
        others = Run.objects.exclude(pk=run.pk).only("label")[:100]
        context = run_context(RunSummary(run), self._links(request, run))
        context.update(others=others, files=list(_FILES))
        return self.render(request, "cowscore/runs/run.html", run.label, **context)

    def comparison_view(self, request: HttpRequest) -> HttpResponse:
        a, b = (self._run(request, request.GET.get(side)) for side in "ab")
        context: dict[str, Any] = {"a": a, "b": b}
        try:
            comparison = RunComparison(a, b)
        except CowscoreError as error:
            context["problem"] = str(error)
        else:
            bars = [bar("pass rate", comparison.pass_difference, -1), bar("overall", comparison.difference, -1)]
            tone = {"better": "good", "worse": "bad"}.get(comparison.verdict, "quiet")
            context |= {"comparison": comparison, "bars": bars, "tone": tone}
        return self.render(request, "cowscore/runs/comparison.html", f"{a.label} → {b.label}", **context)

    def trial_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        trial = get_object_or_404(Trial.objects.select_related("run", "task"), pk=min(pk, 2**63 - 1))
        [result] = results_of(Trial.objects.filter(pk=pk))
        heavy = ("request_headers", "request_body", "response_headers", "response_body", "statements")
        operations = Operation.objects.filter(session__trial=trial).select_related("score").defer(*heavy)
        steps = page_of(request, interleave(trial.transcript, list(operations)), size=200)
        crumbs = [(trial.run.label, self.url("cowscore_run_change", trial.run_id))]
        context = {"trial": trial, "result": result, "steps": steps, "can": access.abilities(request)}
        return self.render(request, "cowscore/runs/trial.html", str(trial), crumbs=crumbs, **context)

    def export_view(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        from cowscore_django.runs.reports.formats import render

        run = self._run(request, pk)
        if name not in _FILES:
            raise Http404("There is no such export.")
        format, per, content_type = _FILES[name]
        response = HttpResponse("".join(render(run, format, per)), content_type=f"{content_type}; charset=utf-8")
        response["Content-Disposition"] = content_disposition_header(True, f"{slugify(run.label)}-{name}") or ""
        return response
