import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cowscore", "0004_evidence"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="is_evaluation",
            field=models.BooleanField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="setup",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="built_on",
                to="cowscore.session",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="transcript",
            field=models.JSONField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="session",
            name="role",
            field=models.CharField(
                choices=[("agent", "Agent"), ("reference", "Reference"), ("setup", "Setup")],
                default="agent",
                max_length=20,
            ),
        ),
    ]
