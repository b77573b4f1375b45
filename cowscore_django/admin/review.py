"""The review queue, and the page on which a person promotes or discards a session's work."""

from django.contrib import admin


class ReviewAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    pass
