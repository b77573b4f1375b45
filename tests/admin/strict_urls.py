"""Pages that write in every way that a browser can, with no CSRF check to stop them."""

from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from evalsite.tracker.models import Comment
from evalsite.urls import urlpatterns as evalsite

PAGE = """<!doctype html><html><head><script nonce="n">window.ran = fetch.bind(window)</script></head>
<body><form method="post" action="/write/?by=form"><input name="action"><button>Post</button>
<button formaction="/write/?by=button">Post elsewhere</button></form>
<form action="/write/"><input name="by" value="get"><button>Get</button></form>
<a href="/write/?by=link">Link</a><div>%s</div><button id="last">Last</button></body></html>""" % ("text<br>" * 80)
POLICIES = {
    "nonce": "script-src 'nonce-n' 'strict-dynamic'; style-src 'none'",
    "inline": "default-src 'self'; script-src 'unsafe-inline'",
}


def page(request, policy):
    kind = StreamingHttpResponse if "stream" in request.GET else HttpResponse
    return kind(PAGE.splitlines(keepends=True), headers={"Content-Security-Policy": POLICIES[policy]})


@csrf_exempt
def write(request):
    Comment.objects.create(issue_id=1, author_id=1, body=request.META["QUERY_STRING"])
    return HttpResponse(f"<!doctype html><html><head></head><body>Wrote {request.META['QUERY_STRING']}.</body></html>")


urlpatterns = [path("page/<policy>/", page), path("write/", write), *evalsite]
