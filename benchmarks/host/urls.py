import json

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from benchmarks.host import work
from evalsite.urls import urlpatterns as evalsite


@csrf_exempt
def do(request: HttpRequest, name: str) -> JsonResponse:
    try:
        return JsonResponse(work.WORK[name](**json.loads(request.body)), safe=False)
    except Exception as error:
        return JsonResponse(f"{type(error).__name__}: {error}".splitlines()[0][:200], safe=False, status=500)


urlpatterns = [path("bench/<name>/", do), *evalsite]
