from django_tasks import task

from evalsite.tracker.models import Label


@task()
def add_label(name):
    Label.objects.create(name=name)
