"""Plain pages with forms, for people."""

from typing import cast

from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evalsite.tracker import actions
from evalsite.tracker.models import Issue


class IssueForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Issue
        fields = ["project", "title", "description", "state", "priority", "due_date", "labels", "assignees"]
        widgets = {
            "description": forms.Textarea({"rows": 3}),
            "due_date": forms.DateInput({"type": "date"}),
            "labels": forms.CheckboxSelectMultiple,
            "assignees": forms.CheckboxSelectMultiple,
        }


@login_required
def issue_list(request: HttpRequest) -> HttpResponse:
    issues = Issue.objects.filter(title__icontains=request.GET.get("q", ""))
    page = Paginator(issues.select_related("project", "state").prefetch_related("labels"), 50)
    return render(request, "tracker/issues.html", {"page": page.get_page(request.GET.get("page"))})


@login_required
def issue_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    issue = get_object_or_404(Issue, pk=pk) if pk else Issue()
    form = IssueForm(request.POST or None, instance=issue)
    form.fields["project"].disabled = bool(pk)
    if form.is_valid():
        actions.save_issue(issue, form.cleaned_data, cast(User, request.user))
        return redirect("issue", issue.pk)
    return render(request, "tracker/issue.html", {"issue": issue, "form": form})


@login_required
@require_POST
def add_comment(request: HttpRequest, pk: int) -> HttpResponse:
    if body := request.POST.get("body", "").strip():
        actions.add_comment(get_object_or_404(Issue, pk=pk), body, cast(User, request.user))
    return redirect("issue", pk)


@login_required
@require_POST
def delete_issue(request: HttpRequest, pk: int) -> HttpResponse:
    actions.delete_issues([get_object_or_404(Issue, pk=pk)], cast(User, request.user))
    return redirect("issues")
