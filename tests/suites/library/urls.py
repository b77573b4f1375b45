import secrets

from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from tests.suites.library.models import Review, Shelf


@require_POST
def review(request):
    made = Review.objects.create(book_id=1, text=request.POST["text"], stars=secrets.randbelow(10**9))
    return JsonResponse({"id": made.pk})


@require_POST
def shelf(request):
    return JsonResponse({"id": Shelf.objects.create(code=secrets.token_hex(4)).pk})


urlpatterns = [path("reviews/", review), path("shelves/", shelf)]
