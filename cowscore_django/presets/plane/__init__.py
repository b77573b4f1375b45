"""COWSCORE values for Plane. `settings.py` beside this is a whole settings module that uses them."""

from typing import Any

# What Plane writes of its own accord, whatever was asked of it.
_BOOKKEEPING = [
    "db.IssueActivity",
    "db.IssueSequence",
    "db.IssueSubscriber",  # whoever touches an issue is subscribed to it
    "db.IssueMention",
    "db.IssueVersion",
    "db.IssueDescriptionVersion",
    "db.Description",  # a copy of a comment's text
    "db.DescriptionVersion",
    "db.PageLog",
    "db.PageVersion",
    "db.Notification",
    "db.EmailNotificationLog",
    "db.WebhookLog",
    "db.Session",
    "db.ProjectUserProperty",  # these four hold view filters, and a read can create them
    "db.CycleUserProperties",
    "db.ModuleUserProperties",
    "db.WorkspaceUserProperties",
    "*.created_by",  # a save in a background task blanks this and the next
    "*.updated_by",
    "*.updated_at",
]
_DERIVED = [
    "db.Issue.sequence_id",  # this and the next two depend on the order of creation
    "db.State.sequence",
    "*.sort_order",
    "db.Issue.completed_at",
    "*.description_stripped",
    "db.IssueComment.comment_stripped",
    "db.IssueComment.description",
    "db.IssueComment.edited_at",
]

# The scorer applies these by itself wherever Plane is installed.
APP = "plane.db"
SCORING: dict[str, Any] = {"counters": ["sequence_id"], "unix_times": ["epoch"]}

SETTINGS: dict[str, Any] = {
    "URL_PREFIX": "/api/_cowscore/",  # Plane's proxy sends little else to Django
    "IGNORE": [*_BOOKKEEPING, *_DERIVED],
    "RECOMPUTED": ["db.Issue.sequence_id", "db.State.sequence", "*.sort_order"],
    "TRANSIENT": ["db.APIToken.last_used", "db.APIActivityLog", "db.UserRecentVisit", "db.User.last_active"],
    "SOFT_DELETE": ["*.deleted_at"],
    "REDACT": ["license.InstanceConfiguration.value", "db.APIActivityLog.headers", "db.WebhookLog.request_headers"],
    "UNIQUE": {"db.Issue": [["project", "sequence_id"]], "db.IssueSequence": [["project", "sequence"]]},
    "PROMOTION_CHECKS": ["cowscore_django.presets.plane.numbers.lock_projects"],
    "EFFECTS": {
        "tasks": {
            "plane.bgtasks.logger_task.*": "drop",  # it would store the API key in clear text
            "plane.bgtasks.event_tracking_task.*": "drop",
            "plane.license.bgtasks.tracer.*": "drop",
            # Blocked, a webhook would count as failing, and Plane would switch it off.
            "plane.bgtasks.webhook_task.webhook_send_task": "hold",
            # Held as tasks, not as e-mail, so that the SMTP password, which they read from the database, is not kept.
            "plane.bgtasks.*email*": "hold",
            "plane.bgtasks.forgot_password_task.*": "hold",
            "plane.bgtasks.magic_link_code_task.*": "hold",
            "plane.bgtasks.*_invitation_task.*": "hold",
            "plane.bgtasks.analytic_plot_export.*": "hold",
            # These write to S3 with boto3, or fetch a page whose content would then be scored.
            "plane.bgtasks.export_task.*": "hold",
            "plane.bgtasks.copy_s3_object.*": "hold",
            "plane.bgtasks.work_item_link_task.*": "hold",
        }
    },
}
