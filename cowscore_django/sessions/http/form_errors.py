"""The errors of the Django forms that a request validated. Asking the forms works whatever their templates are."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm, BaseFormSet
from django.http import HttpRequest

from cowscore_django.context import Active
from cowscore_django.hooks import Function, divert
from cowscore_django.protocols import Errors
from cowscore_django.redaction import MASK, is_secret_name

_MOST_FORMS = 2000
_IN_FORMSET = re.compile(r".*-\d+")


class _Validated(dict[int, Any]):
    """The operation's forms and formsets, by identity. A view may add an error after validating."""


def install() -> None:
    divert(BaseForm, "full_clean", _note)
    divert(BaseFormSet, "full_clean", _note)


def _note(active: Active, original: Function, form: Any, /) -> Any:
    validated = active.state(_Validated)
    if form.is_bound and len(validated) < _MOST_FORMS:
        validated[id(form)] = form
    return original(form)


def found(active: Active, request: HttpRequest, read_page: Callable[[], str]) -> Errors:
    """
    The errors of the forms that were submitted, each under its input's name.

    A view may also validate forms that do not matter: a list's filters, a second form on the page, a formset's row that
    is being deleted. So a form counts only if the page shows its errors, or the request filled in one of its fields.
    """
    forms = [form for form in active.state(_Validated).values() if form.data is not request.GET]
    invalid = [(form, errors) for form in forms if (errors := list(_errors(form)))]
    page = html.unescape(read_page()) if invalid else ""
    return Errors.of(
        (name, active.draft.masker.prose(_without_secret(form, name, text)))
        for form, errors in invalid
        if any(text in page for _, text in errors) or _filled_in(form, request)
        for name, text in errors
    )


def _errors(form: Any) -> Iterator[tuple[str, str]]:
    if isinstance(form, BaseFormSet):
        yield from (("", str(text)) for text in form.non_form_errors())
    elif not getattr(form, "cleaned_data", {}).get("DELETE"):
        for name, texts in form.errors.items():
            yield from (("" if name == NON_FIELD_ERRORS else form.add_prefix(name), str(text)) for text in texts)


def _filled_in(form: Any, request: HttpRequest) -> bool:
    """A formset's rows are left out, since every one is posted, whether it is used or not."""
    if isinstance(form, BaseFormSet) or _IN_FORMSET.fullmatch(form.prefix or ""):
        return False
    return any(form.add_prefix(name) in request.POST for name in form.fields)


def _without_secret(form: Any, name: str, text: str) -> str:
    """A message may quote its field's value, and the masker does not search for short secrets."""
    value = form.data.get(name) if name and is_secret_name(name) else None
    return re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, text) if value and isinstance(value, str) else text
