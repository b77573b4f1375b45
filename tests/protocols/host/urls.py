import json

from django.http import JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from graphql import build_schema, graphql_sync

from evalsite import urls
from evalsite.tracker.models import Label

PADDING = "x" * 20_000  # more than the journal keeps of a response
SCHEMA = build_schema("""
    type Label { id: ID, name: String }
    type Problem { field: String, message: String }
    type Payload { padding: String, label: Label, errors: [Problem] }
    input LabelInput { name: String, shade: String }
    type Query { labels(name: String): [Label] }
    type Mutation { labelUpdate(id: ID!, input: LabelInput!): Payload, tokenCreate(password: String): Payload }
""")


def label_update(info, id, input):
    if not input["name"]:
        return {"padding": PADDING, "errors": [{"field": "name", "message": "It cannot be blank."}]}
    Label.objects.filter(pk=id).update(name=input["name"])
    return {"label": Label.objects.get(pk=id), "errors": []}


ROOT = {
    "labels": lambda info, name: Label.objects.filter(name=name),
    "labelUpdate": label_update,
    "tokenCreate": lambda info, password: {"errors": [{"message": f"{password} is not the password."}]},
}


@csrf_exempt
def graphql(request):
    sent = request.GET or json.loads(request.POST["operations"] if request.FILES else request.body)
    return JsonResponse(graphql_sync(SCHEMA, sent["query"], ROOT, variable_values=sent.get("variables")).formatted)


@csrf_exempt
def mcp(request):
    sent = json.loads(request.body)
    tool, arguments = sent["params"]["name"], sent["params"]["arguments"]
    result = {"content": [{"type": "text", "text": str(Label.objects.count())}]}
    if tool == "rename_label" and not Label.objects.filter(pk=arguments["id"]).update(name=arguments["name"]):
        result = {"content": [{"type": "text", "text": "That label does not exist."}], "isError": True}
    progress = {"jsonrpc": "2.0", "method": "notifications/message", "params": PADDING * arguments.get("chatty", 0)}
    messages = [progress, {"jsonrpc": "2.0", "id": sent["id"], "result": result}]
    events = (f"event: message\r\ndata: {json.dumps(each)}\r\n\r\n" for each in messages)
    return StreamingHttpResponse(events, content_type="text/event-stream")


@csrf_exempt
def wizard(request):
    if "name" in request.POST:
        request.session["name"] = request.POST["name"]
    else:
        Label.objects.filter(pk=request.POST["label"]).update(name=request.session["name"])
    return redirect("/wizard/")


@csrf_exempt
def command(request):
    return JsonResponse({"padding": PADDING, "fault": "The label is locked."})


urlpatterns = [
    path("graphql/", graphql),
    path("mcp", mcp),
    path("wizard/", wizard),
    path("command", command),
    *urls.urlpatterns,
]
