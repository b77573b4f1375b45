from django.contrib import admin

from evalsite.tracker.models import Activity, Attachment, Comment, Cycle, Issue, Label, Project, State

admin.site.register([Activity, Attachment, Comment, Cycle, Label, Project, State])
admin.site.register(
    Issue,
    list_display=["key", "title", "state", "priority", "cycle", "due_date"],
    list_filter=["project", "state", "priority", "labels"],
    list_select_related=["project", "state", "cycle"],
    search_fields=["title", "description"],
    raw_id_fields=["parent"],
)
