"""What all of our admin pages share: the frame, paging, and a ModelAdmin that edits nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import Model
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import capfirst

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
else:
    _ModelAdmin = admin.ModelAdmin

Crumb = tuple[str, str]  # text and address


class ReadOnlyAdmin(_ModelAdmin):
    class Media:
        css = {"all": ("cowscore/admin.css",)}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def url(self, name: str, *args: object) -> str:
        """The address of a view on this admin site, whatever the host has named the site."""
        return reverse(f"admin:{name}", args=args, current_app=self.admin_site.name)

    def render(
        self, request: HttpRequest, template: str, title: str, *, crumbs: Sequence[Crumb] = (), **context: Any
    ) -> TemplateResponse:
        """A page that extends cowscore/admin/base.html. `crumbs` go between this model's list and the title."""
        opts = self.opts
        request.current_app = self.admin_site.name
        trail = [
            (str(opts.app_config.verbose_name), self.url("app_list", opts.app_label)),
            (capfirst(str(opts.verbose_name_plural)), self.url(f"{opts.app_label}_{opts.model_name}_changelist")),
            *crumbs,
        ]
        frame = {"opts": opts, "title": title, "subtitle": None, "crumbs": trail}
        return TemplateResponse(request, template, self.admin_site.each_context(request) | frame | context)


def page_of(request: HttpRequest, items: Any, name: str = "page", size: int = 50) -> "Page[Any]":
    """The page that the query parameter `name` asks for. Show its links with `{% pager page name %}`."""
    return Paginator(items, size).get_page(request.GET.get(name))
