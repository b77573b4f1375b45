"""What all of our admin pages share: the frame, paging, and a ModelAdmin that edits nothing."""

from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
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

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        if any("\0" in key + "".join(values) for key, values in request.GET.lists()):
            raise BadRequest("A search or filter cannot hold a NUL character.")
        return super().get_changelist_instance(request)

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


class BrowsingAdmin(ReadOnlyAdmin):
    """A list that stays quick on a large table, and a `page` of our own in place of the change form."""

    list_per_page = 50
    show_full_result_count = False
    if hasattr(admin, "ShowFacets"):  # Django 5.0
        show_facets = admin.ShowFacets.NEVER

    def page(self, request: HttpRequest, obj: Any) -> HttpResponse:
        raise NotImplementedError

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method not in ("GET", "HEAD") or not self.has_view_permission(request):
            raise PermissionDenied
        if obj := self.get_object(request, unquote(object_id)):
            return self.page(request, obj)
        self.message_user(request, f"There is no such {self.opts.verbose_name}. Was it deleted?", messages.WARNING)
        return redirect(self.url(f"cowscore_{self.opts.model_name}_changelist"))

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = capfirst(str(self.opts.verbose_name_plural))
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only the list's own filters: `?definition__icontains=` would spell out a value that the pages mask."""
        own = [getattr(entry, "parameter_name", None) for entry in self.list_filter]
        fields = [entry[0] if isinstance(entry, tuple) else entry for entry in self.list_filter]
        return lookup in own or lookup.partition("__")[0] in fields

    def view(self, function: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        """A view for staff, from a function of this ModelAdmin and the request. It checks its own permissions."""
        return self.admin_site.admin_view(update_wrapper(partial(function, self), function))


def page_of(request: HttpRequest, items: Any, name: str = "page", size: int = 50) -> "Page[Any]":
    """The page that the query parameter `name` asks for. Show its links with `{% pager page name %}`."""
    return Paginator(items, size).get_page(request.GET.get(name))
