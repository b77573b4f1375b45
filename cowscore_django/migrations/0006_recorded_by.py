from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cowscore", "0005_setups_and_transcripts")]

    operations = [
        migrations.AddField(model_name="session", name="recorded_by", field=models.TextField(editable=False, null=True))
    ]
