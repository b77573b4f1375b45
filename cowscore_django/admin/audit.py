"""Who did, attempted and approved what."""

from django.contrib import admin


class AuditAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    pass
