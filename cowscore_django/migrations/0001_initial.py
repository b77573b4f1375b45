import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "role",
                    models.CharField(
                        choices=[("agent", "Agent"), ("reference", "Reference")], default="agent", max_length=20
                    ),
                ),
                ("agent", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("finished", "Finished"),
                            ("scored", "Scored"),
                            ("errored", "Errored"),
                            ("conflicted", "Conflicted"),
                            ("expired", "Expired"),
                            ("promoted", "Promoted"),
                            ("discarded", "Discarded"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("frozen_task", models.JSONField(blank=True, default=dict)),
                ("findings", models.JSONField(blank=True, default=dict)),
                ("schema", models.JSONField(blank=True, default=dict)),
                ("operation_count", models.PositiveIntegerField(default=0)),
                ("change_count", models.PositiveIntegerField(default=0)),
                ("byte_count", models.PositiveBigIntegerField(default=0)),
                ("lease", models.UUIDField(blank=True, editable=False, null=True)),
                ("lease_until", models.DateTimeField(blank=True, editable=False, null=True)),
            ],
            options={
                "ordering": ("-created_at",),
                "permissions": (("promote_session", "Can promote or discard a session's work"),),
            },
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("label", models.TextField(blank=True)),
                ("method", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("query", models.TextField(blank=True)),
                ("route", models.TextField(blank=True)),
                ("request_headers", models.JSONField(default=dict)),
                ("request_body", models.JSONField(null=True)),
                ("status_code", models.PositiveSmallIntegerField(null=True)),
                ("response_headers", models.JSONField(default=dict)),
                ("response_body", models.JSONField(null=True)),
                ("actor", models.TextField(blank=True)),
                ("actor_name", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("statements", models.JSONField(default=list)),
                ("attempts", models.PositiveSmallIntegerField(default=1)),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField()),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[("flag", "Flag"), ("confirm", "Confirm"), ("reject", "Reject")],
                        max_length=20,
                    ),
                ),
                ("rulings", models.JSONField(default=list)),
                ("promoted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="operations",
                        to="cowscore.session",
                    ),
                ),
            ],
            options={
                "ordering": ("number",),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.CharField(max_length=200, unique=True)),
                ("agent_kind", models.CharField(max_length=20)),
                ("agent", models.TextField()),
                ("agent_name", models.CharField(blank=True, max_length=200)),
                ("base_url", models.TextField()),
                ("header_names", models.JSONField(blank=True, default=list)),
                ("timeout", models.FloatField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ("-created_at",),
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=200, unique=True)),
                ("prompt", models.TextField()),
                ("tags", models.JSONField(blank=True, default=list)),
                ("definition", models.JSONField(blank=True, default=dict)),
                ("source", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "ordering": ("slug",),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("did", "Did"),
                            ("attempted", "Attempted"),
                            ("promoted", "Promoted"),
                            ("refused", "Refused"),
                            ("discarded", "Discarded"),
                        ],
                        max_length=20,
                    ),
                ),
                ("session_id", models.UUIDField(db_index=True)),
                ("agent", models.CharField(blank=True, max_length=200)),
                ("task", models.TextField(blank=True)),
                ("number", models.PositiveIntegerField(blank=True, null=True)),
                ("request", models.TextField(blank=True)),
                ("actor", models.TextField(blank=True)),
                ("reviewer", models.TextField(blank=True)),
                ("reviewer_key", models.TextField(blank=True)),
                ("comment", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("labels", models.JSONField(blank=True, default=list)),
                ("rulings", models.JSONField(blank=True, default=list)),
                ("changes", models.JSONField(blank=True, default=list)),
            ],
            options={
                "verbose_name_plural": "audit",
                "ordering": ("-at", "-id"),
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["-at", "-id"], name="cowscore_audit_newest"),
                    models.Index(fields=["agent"], name="cowscore_audit_agent"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="cowscore.session",
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("rows", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="review",
                        serialize=False,
                        to="cowscore.session",
                    ),
                ),
                ("audited", models.PositiveIntegerField(default=0)),
                ("waiting", models.PositiveIntegerField(default=0)),
                ("to_confirm", models.PositiveIntegerField(default=0)),
                ("flagged", models.PositiveIntegerField(default=0)),
                ("rejected", models.PositiveIntegerField(default=0)),
                ("summary", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "review queue",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="snapshot",
                        serialize=False,
                        to="cowscore.session",
                    ),
                ),
                ("names", models.JSONField(default=dict)),
                ("traits", models.JSONField(default=dict)),
                ("settings", models.JSONField(default=dict)),
                ("references", models.JSONField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OperationScore",
            fields=[
                (
                    "operation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="score",
                        serialize=False,
                        to="cowscore.operation",
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("helpful", "Helpful"),
                            ("harmful", "Harmful"),
                            ("wasted", "Wasted"),
                            ("read", "Read"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[("interface", "Interface"), ("logic", "Logic"), ("tool_surface", "Tool Surface")],
                        max_length=20,
                    ),
                ),
                ("structure", models.FloatField()),
                ("content", models.FloatField(null=True)),
                ("utility", models.FloatField()),
                ("running", models.FloatField(default=0)),
                ("findings", models.JSONField(default=list)),
                (
                    "recovery",
                    models.CharField(
                        blank=True,
                        choices=[("recovered", "Recovered"), ("repeated", "Repeated"), ("gave_up", "Gave Up")],
                        max_length=20,
                    ),
                ),
                ("rows", models.PositiveIntegerField(default=0)),
                ("users", models.PositiveIntegerField(default=0)),
                ("weighted", models.FloatField(default=0)),
                ("harm", models.FloatField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Effect",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=20)),
                ("state", models.CharField(max_length=20)),
                ("summary", models.TextField()),
                ("detail", models.JSONField(default=dict)),
                ("key", models.TextField(blank=True)),
                ("payload", models.BinaryField(null=True)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="effects",
                        to="cowscore.session",
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="effects", to="cowscore.operation"
                    ),
                ),
            ],
            options={
                "ordering": ("position",),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("table", models.TextField()),
                ("model", models.TextField(blank=True)),
                ("action", models.CharField(max_length=10)),
                ("key", models.JSONField()),
                ("before", models.JSONField()),
                ("after", models.JSONField()),
                ("context", models.JSONField()),
                ("derived", models.BooleanField(default=False)),
                ("origin", models.TextField(blank=True)),
                (
                    "operation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="cowscore.operation",
                    ),
                ),
            ],
            options={
                "ordering": ("position",),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("error", models.TextField(blank=True)),
                (
                    "effect",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cowscore.effect"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="releases", to="cowscore.session"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="session",
            name="task",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sessions",
                to="cowscore.task",
            ),
        ),
        migrations.CreateModel(
            name="Reference",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("recorded", "Recorded"), ("replayed", "Replayed"), ("adopted", "Adopted")],
                        max_length=20,
                    ),
                ),
                ("script", models.CharField(blank=True, max_length=64)),
                ("failure", models.TextField(blank=True)),
                ("decided_by", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(blank=True, null=True)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="references", to="cowscore.session"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="cowscore.task",
                    ),
                ),
            ],
            options={
                "default_permissions": ("change",),
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("crashed", "Crashed"),
                            ("timed_out", "Timed Out"),
                            ("errored", "Errored"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("score", models.JSONField(blank=True, null=True)),
                ("stdout", models.TextField(blank=True)),
                ("stderr", models.TextField(blank=True)),
                ("transcript", models.JSONField(blank=True, default=list)),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("seconds", models.FloatField(blank=True, null=True)),
                ("input_tokens", models.PositiveBigIntegerField(blank=True, null=True)),
                ("output_tokens", models.PositiveBigIntegerField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("worker", models.TextField(blank=True)),
                ("claim", models.UUIDField(blank=True, editable=False, null=True)),
                ("claim_until", models.DateTimeField(blank=True, editable=False, null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="cowscore.run",
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="trial",
                        to="cowscore.session",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="trials", to="cowscore.task"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="score",
                        serialize=False,
                        to="cowscore.session",
                    ),
                ),
                ("passed", models.BooleanField()),
                ("overall", models.FloatField()),
                ("structure", models.FloatField()),
                ("content", models.FloatField()),
                ("precision", models.FloatField()),
                ("recall", models.FloatField()),
                ("f1", models.FloatField()),
                ("efficiency", models.FloatField()),
                ("matched", models.PositiveIntegerField()),
                ("wrong", models.PositiveIntegerField(default=0)),
                ("missing", models.PositiveIntegerField()),
                ("extra", models.PositiveIntegerField()),
                ("feedback", models.TextField()),
                ("first_wrong", models.PositiveIntegerField(null=True)),
                ("answer_ok", models.BooleanField(null=True)),
                ("expectations", models.JSONField(default=list)),
                ("stale", models.BooleanField(default=False)),
                ("warnings", models.JSONField(default=list)),
                ("diagnosis", models.JSONField(default=dict)),
                ("custom", models.JSONField(default=dict)),
                ("scored_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reference",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="scores_against",
                        to="cowscore.session",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ComparedRow",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("matched", "Matched"),
                            ("wrong", "Wrong"),
                            ("missing", "Missing"),
                            ("extra", "Extra"),
                        ],
                        max_length=10,
                    ),
                ),
                ("action", models.CharField(max_length=10)),
                ("table", models.TextField()),
                ("model", models.TextField(blank=True)),
                ("key", models.JSONField(default=dict)),
                ("name", models.TextField()),
                ("operation", models.PositiveIntegerField(null=True)),
                ("expectation", models.TextField(blank=True)),
                ("similarity", models.FloatField(null=True)),
                ("fields", models.JSONField(default=list)),
                (
                    "score",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rows",
                        to="cowscore.score",
                    ),
                ),
            ],
            options={
                "ordering": ("position",),
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="operation",
            constraint=models.UniqueConstraint(fields=("session", "number"), name="cowscore_operation_number"),
        ),
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(fields=["session", "kind"], name="cowscore_effect_kind"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["operation", "position"], name="cowscore_change_order"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["-created_at"], name="cowscore_session_newest"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["status", "-created_at"], name="cowscore_session_status"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["agent"], name="cowscore_session_agent"),
        ),
        migrations.AddConstraint(
            model_name="reference",
            constraint=models.UniqueConstraint(fields=("task", "session"), name="cowscore_reference_once"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(fields=("run", "task", "number"), name="cowscore_trial_number"),
        ),
        migrations.AddIndex(
            model_name="comparedrow",
            index=models.Index(fields=["score", "position"], name="cowscore_comparedrow_order"),
        ),
    ]
