"""Who did, attempted and approved what. Nothing here can be added, changed or deleted."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import PermissionDenied
from django.db.models import F, Func, JSONField, Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from django.views.decorators.http import require_safe

from cowscore_django import context
from cowscore_django.admin.audit_export import FORMATS, omitted
from cowscore_django.admin.backlog import catch_up_a_little
from cowscore_django.admin.pages import ReadOnlyAdmin, page_of
from cowscore_django.admin.shown_rows import shown_row
from cowscore_django.models import AuditEntry, Session
from cowscore_django.promotion import audit
from cowscore_django.templatetags.cowscore_admin import badge

_TONES = {"attempted": "bad", "promoted": "good", "refused": "warn", "did": "info"}


class ModelFilter(admin.SimpleListFilter):
    title = parameter_name = "model"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return _choices(F("labels"), self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(labels__contains=[self.value()]) if self.value() else queryset


class RuleFilter(admin.SimpleListFilter):
    title = parameter_name = "rule"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        template = "jsonb_path_query_array(%(expressions)s, '$[*].rule')"
        return _choices(Func("rulings", template=template, output_field=JSONField()), self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(rulings__contains=[{"rule": self.value()}]) if self.value() else queryset


class DateFilter(admin.DateFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = "date"  # or the heading reads "By at"


def _choices(names: Any, asked: str | None) -> list[tuple[str, str]]:
    """Always include the requested value, because the admin does not apply a filter that has no choices."""
    lists = AuditEntry.objects.order_by().annotate(names=names).values_list("names", flat=True).distinct()
    return [(name, name) for name in sorted({name for names in lists for name in names} | {asked or ""}) if name]


class AuditAdmin(ReadOnlyAdmin):
    change_list_template = "cowscore/admin/audit.html"
    list_display = ("at", "what", "who", "operation", "decided")
    list_filter = ("event", "agent", ModelFilter, RuleFilter, ("at", DateFilter))
    search_fields = (
        *("agent", "task", "actor", "reviewer", "requested_by", "request", "comment", "summary", "headline"),
        *("rulings", "session_id"),
    )
    empty_value_display = '<span class="cow-nothing">-</span>'
    actions = None

    class Media:
        css = {"all": ("cowscore/review.css",)}

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return context.current() is None and super().has_view_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        return AuditEntry.objects.defer("changes", "effects")

    def get_urls(self) -> list[URLPattern]:
        def protect(view: Any) -> Any:
            def guarded(request: HttpRequest, **arguments: Any) -> Any:
                if not self.has_view_permission(request):
                    raise PermissionDenied
                return view(request, **arguments)

            return self.admin_site.admin_view(require_safe(guarded))

        return [
            path("", protect(self.listing), name="cowscore_auditentry_changelist"),
            path("export.<slug:kind>", protect(self.export), name="cowscore_auditentry_export"),
            path("<int:pk>/", protect(self.entry), name="cowscore_auditentry_change"),
        ]

    def listing(self, request: HttpRequest) -> HttpResponse:
        catch_up_a_little(request, Session.objects.all())
        return self.changelist_view(request, {"title": "Audit"})

    def export(self, request: HttpRequest, kind: str) -> HttpResponseBase:
        """Every entry that the list's filters select, oldest first."""
        if kind not in FORMATS:
            raise Http404(f"The formats are {' and '.join(FORMATS)}.")
        audit.catch_up()
        try:
            entries = self.get_changelist_instance(request).queryset.defer(None).order_by("at", "id")
        except IncorrectLookupParameters:
            return HttpResponseBadRequest("The audit has no such filter.")
        content_type, lines = FORMATS[kind]
        headers = {"Content-Disposition": f'attachment; filename="cowscore-audit.{kind}"'}
        return StreamingHttpResponse(lines(entries.iterator(100)), content_type=content_type, headers=headers)

    def entry(self, request: HttpRequest, pk: int) -> HttpResponse:
        entry = get_object_or_404(AuditEntry.objects, pk=min(pk, 2**63 - 1))
        kept = Session.objects.filter(pk=entry.session_id).exists()
        title = entry.request or f"Session {entry.session_id}"
        tone = _TONES.get(entry.event, "quiet")
        page = page_of(request, entry.changes, size=25)
        shown: dict[str, Any] = {
            "entry": entry,
            "kept": kept,
            "colour": tone,
            "rows": [shown_row(change) for change in page],
            "page": page,
            "effects": page_of(request, entry.effects or [], "effects", 25),
            "omitted": omitted(entry),
        }
        return self.render(request, "cowscore/admin/audit_entry.html", title, **shown)

    @admin.display(description="event", ordering="event")
    def what(self, entry: AuditEntry) -> str:
        return badge(entry.event, _TONES.get(entry.event, "quiet"))

    @admin.display(description="agent", ordering="agent")
    def who(self, entry: AuditEntry) -> str:
        return _two_lines(entry.agent or "unnamed", entry.actor and f"as {entry.actor}")

    @admin.display()
    def operation(self, entry: AuditEntry) -> str:
        what = _two_lines(entry.request or "the session", entry.headline or entry.summary)
        rulings = ((badge(ruling["decision"]), ruling["rule"]) for ruling in entry.rulings)
        return format_html("{}{}", what, format_html_join("", "<div>{} {}</div>", rulings))

    @admin.display(description="decided by", ordering="reviewer")
    def decided(self, entry: AuditEntry) -> str | None:
        if entry.event in (AuditEntry.Event.DID, AuditEntry.Event.ATTEMPTED):
            return None
        return _two_lines(entry.reviewer or "no person named", entry.comment)


def _two_lines(first: str, second: str) -> str:
    return format_html(
        '{}<div class="cow-muted cow-lines">{}</div>', Truncator(first).chars(80), Truncator(second).chars(160)
    )
