import django_filters as filters

from evalsite.tracker.models import Issue


class IssueFilter(filters.FilterSet):  # type: ignore[misc]
    project_key = filters.CharFilter("project__key", "iexact")
    state_name = filters.CharFilter("state__name", "iexact")
    label_name = filters.CharFilter("labels__name", "iexact")
    assignee = filters.CharFilter("assignees__username", help_text="A username.")
    unassigned = filters.BooleanFilter("assignees", "isnull", distinct=True)
    closed = filters.BooleanFilter("state__closed")
    due_before = filters.DateFilter("due_date", "lt")

    class Meta:
        model = Issue
        fields = ["project", "number", "state", "priority", "labels", "assignees", "cycle", "parent"]
