"""A workspace, and its users with their API keys. Runs in the host's shell."""

import json

from plane.db.models import APIToken, User, Workspace, WorkspaceMember

users = {
    name: User.objects.create(username=f"corpus-{name}", email=f"{name}@corpus.example.com", display_name=name)
    for name in ("ada", "bob", "cleo", "dan", "dana")
}
workspace = Workspace.objects.create(name="Corpus", slug="corpus", owner=users["cleo"])
ids = {}
for name, user in users.items():
    WorkspaceMember.objects.create(workspace=workspace, member=user, role=20)
    ids[name], ids[f"{name}'s key"] = str(user.pk), APIToken.objects.create(user=user, workspace=workspace).token
print(json.dumps(ids))
