from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from rest_framework import serializers

from evalsite.tracker import actions
from evalsite.tracker.models import Activity, Attachment, Comment, Cycle, Issue, Label, Priority, Project, State


def without_ignored(values: dict[str, Any]) -> dict[str, Any]:
    """The switchable flaw: these fields are documented, validated and accepted, and then dropped without a word."""
    return {name: value for name, value in values.items() if name not in settings.TRACKER_IGNORED_FIELDS}


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["id", "username", "email"]


class ProjectSerializer(serializers.ModelSerializer[Project]):
    class Meta:
        model = Project
        fields = "__all__"


class StatsSerializer(serializers.Serializer[Any]):
    issues = serializers.IntegerField()
    by_state = serializers.DictField(child=serializers.IntegerField())


class StateSerializer(serializers.ModelSerializer[State]):
    class Meta:
        model = State
        fields = "__all__"


class LabelSerializer(serializers.ModelSerializer[Label]):
    class Meta:
        model = Label
        fields = "__all__"


class CycleSerializer(serializers.ModelSerializer[Cycle]):
    class Meta:
        model = Cycle
        fields = "__all__"

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        starts, ends = (attrs.get(name) or getattr(self.instance, name) for name in ("starts_on", "ends_on"))
        if ends < starts:
            raise serializers.ValidationError({"ends_on": "A cycle cannot end before it starts."})
        return attrs


class IssueSerializer(serializers.ModelSerializer[Issue]):
    key = serializers.CharField(read_only=True)

    class Meta:
        model = Issue
        exclude = ["deleted_at"]
        extra_kwargs = {"state": {"required": False, "help_text": "Backlog, unless given."}}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        project = self.instance.project if self.instance else attrs["project"]
        if attrs.get("project", project) != project:
            raise serializers.ValidationError({"project": "An issue cannot move to another project."})
        for name in ("cycle", "parent"):
            if attrs.get(name) and attrs[name].project_id != project.pk:
                raise serializers.ValidationError({name: f"This {name} belongs to another project."})
        if self.instance and attrs.get("parent") == self.instance:
            raise serializers.ValidationError({"parent": "An issue cannot be its own parent."})
        return without_ignored(attrs)

    def create(self, validated_data: dict[str, Any]) -> Issue:
        return self.update(Issue(), validated_data)

    def update(self, instance: Issue, validated_data: dict[str, Any]) -> Issue:
        return actions.save_issue(instance, validated_data, self.context["request"].user)


class SelectionSerializer(serializers.Serializer[Any]):
    ids = serializers.ListField(child=serializers.IntegerField(max_value=2**63 - 1), min_length=1, max_length=1000)

    def validate_ids(self, ids: list[int]) -> list[Issue]:
        issues = Issue.objects.in_bulk(ids)
        if unknown := sorted(set(ids) - issues.keys()):
            raise serializers.ValidationError(f"No such issues: {unknown}.")
        return list(issues.values())


class BulkUpdateSerializer(SelectionSerializer):
    state = serializers.PrimaryKeyRelatedField(queryset=State.objects.all(), required=False)
    cycle = serializers.PrimaryKeyRelatedField(queryset=Cycle.objects.all(), required=False, allow_null=True)
    priority = serializers.ChoiceField(Priority.choices, required=False)
    estimate = serializers.IntegerField(min_value=0, max_value=32767, required=False, allow_null=True)
    due_date = serializers.DateField(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) == 1:
            raise serializers.ValidationError("Give at least one of state, cycle, priority, estimate and due_date.")
        if attrs.get("cycle") and any(issue.project_id != attrs["cycle"].project_id for issue in attrs["ids"]):
            raise serializers.ValidationError({"cycle": "This cycle belongs to another project."})
        return without_ignored(attrs)


class CountSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()


class CommentSerializer(serializers.ModelSerializer[Comment]):
    class Meta:
        model = Comment
        exclude = ["deleted_at"]

    def create(self, validated_data: dict[str, Any]) -> Comment:
        return actions.add_comment(validated_data["issue"], validated_data["body"], self.context["request"].user)


class AttachmentSerializer(serializers.ModelSerializer[Attachment]):
    file = serializers.FileField(use_url=False)

    class Meta:
        model = Attachment
        fields = "__all__"


class ActivitySerializer(serializers.ModelSerializer[Activity]):
    class Meta:
        model = Activity
        fields = "__all__"
