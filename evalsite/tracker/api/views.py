from typing import Any, cast

from django.contrib.auth.models import User
from django.http import FileResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import ModelViewSet, ReadOnlyModelViewSet

from evalsite.tracker import actions, stats
from evalsite.tracker.api import serializers
from evalsite.tracker.api.filters import IssueFilter
from evalsite.tracker.models import Activity, Attachment, Comment, Cycle, Issue, Label, Project, State


class Users(ReadOnlyModelViewSet[User]):
    """People who can be assigned to issues."""

    queryset = User.objects.order_by("pk")
    serializer_class = serializers.UserSerializer
    filterset_fields = search_fields = ["username"]


class Projects(ModelViewSet[Project]):
    """Projects. Deleting one deletes its issues and cycles for good."""

    queryset = Project.objects.all()
    serializer_class = serializers.ProjectSerializer
    filterset_fields = search_fields = ["key", "name"]

    @extend_schema(responses=serializers.StatsSerializer)
    @action(detail=True)
    def stats(self, request: Request, pk: str) -> Response:
        """How many issues the project has in each state."""
        return Response(stats.of_project(self.get_object().pk))


class States(ReadOnlyModelViewSet[State]):
    """The steps of the workflow, shared by all projects."""

    queryset = State.objects.all()
    serializer_class = serializers.StateSerializer
    filterset_fields = ["name", "closed"]


class Labels(ModelViewSet[Label]):
    """Labels, shared by all projects. Deleting one takes it off every issue."""

    queryset = Label.objects.all()
    serializer_class = serializers.LabelSerializer
    filterset_fields = search_fields = ["name"]


class Cycles(ModelViewSet[Cycle]):
    """A project's sprints."""

    queryset = Cycle.objects.all()
    serializer_class = serializers.CycleSerializer
    filterset_fields = ["project", "name"]
    search_fields = ["name"]


class Issues(ModelViewSet[Issue]):
    """Issues. `labels` and `assignees` are replaced whole. A delete takes comments and sub-issues along."""

    queryset = Issue.objects.select_related("project", "state").prefetch_related("labels", "assignees")
    serializer_class = serializers.IssueSerializer
    filterset_class = IssueFilter
    search_fields = ["title", "description"]
    ordering_fields = ["id", "number", "due_date", "estimate", "sort_order", "created_at", "updated_at"]

    def perform_destroy(self, instance: Issue) -> None:
        actions.delete_issues([instance], cast(User, self.request.user))

    @extend_schema(responses=serializers.CountSerializer)
    @action(["post"], detail=False, url_path="bulk-update", serializer_class=serializers.BulkUpdateSerializer)
    def bulk_update(self, request: Request) -> Response:
        """Give several issues the same state, cycle, priority, estimate or due date."""
        values = self._validated()
        return Response({"count": actions.update_issues(values.pop("ids"), values, cast(User, request.user))})

    @extend_schema(responses=serializers.CountSerializer)
    @action(["post"], detail=False, url_path="bulk-delete", serializer_class=serializers.SelectionSerializer)
    def bulk_delete(self, request: Request) -> Response:
        """Delete several issues."""
        return Response({"count": actions.delete_issues(self._validated()["ids"], cast(User, request.user))})

    def _validated(self) -> dict[str, Any]:
        serializer = self.get_serializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class Comments(ModelViewSet[Comment]):
    """Comments on issues. A new one is e-mailed to the issue's watchers."""

    queryset = Comment.objects.all()
    serializer_class = serializers.CommentSerializer
    filterset_fields = ["issue", "author"]
    search_fields = ["body"]

    def perform_destroy(self, instance: Comment) -> None:
        instance.deleted_at = timezone.now()
        instance.save(update_fields=["deleted_at"])


class Attachments(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadOnlyModelViewSet[Attachment]):
    """Files on issues, uploaded as multipart forms."""

    queryset = Attachment.objects.all()
    serializer_class = serializers.AttachmentSerializer
    filterset_fields = ["issue"]

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        serializer.save(created_by=self.request.user)

    def perform_destroy(self, instance: Attachment) -> None:
        instance.file.delete(save=False)
        instance.delete()

    @extend_schema(responses=bytes)
    @action(detail=True)
    def download(self, request: Request, pk: str) -> FileResponse:
        """The file's content."""
        return FileResponse(self.get_object().file.open(), as_attachment=True)


class Activities(ReadOnlyModelViewSet[Activity]):
    """The history of issues."""

    queryset = Activity.objects.all()
    serializer_class = serializers.ActivitySerializer
    filterset_fields = ["issue", "verb"]
