"""What is read from a host's models."""

import uuid
from datetime import timedelta
from itertools import cycle

from django.db import models
from django.test.utils import isolate_apps
from django.utils import timezone

from cowscore_django import open_session, operation
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.storage import traits
from evalsite.tracker.models import Label


def label_made_on_demand():
    return Label.objects.get_or_create(name="made by a default")[0].name


@isolate_apps("evalsite.tracker")
def test_defaults_are_told_apart_and_calling_them_leaves_no_trace(db, unchanged, monkeypatch):
    codes = cycle(["9f86d081884c", "604182937155", "-a665a459204", "b5d4045c3f46"])  # by chance, one is a number

    class Invitation(models.Model):
        id = models.UUIDField(primary_key=True, default=uuid.uuid4)
        code = models.TextField(default=lambda: next(codes))
        label = models.TextField(default=label_made_on_demand)
        seats = models.IntegerField(default=2)
        expires = models.DateTimeField(default=lambda: timezone.now() + timedelta(days=7))
        saved = models.DateTimeField(auto_now=True)

        class Meta:
            app_label = "tracker"

        def __str__(self):
            return self.code

    monkeypatch.setattr(traits, "model_of", lambda table: Invitation)
    table = Table("invitation", "public", "invitation", (), ("id",))
    with unchanged():
        assert traits.traits_of(table, []).random == {"id": 36}
        with operation(open_session()):
            found = traits.traits_of(table, [])
            assert not Label.objects.filter(name="made by a default").exists()
    assert found.random == {"id": 36, "code": 12}
    assert found.defaults == {"label": "made by a default", "seats": "2"}
    assert round(found.clocks["expires"] / 86400, 2) == 7
    assert found.automatic == ["saved"]
