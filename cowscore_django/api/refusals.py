from django.http import JsonResponse

from cowscore_django.errors import BadKey, Busy, CowscoreError


def refusal(error: CowscoreError) -> JsonResponse:
    response = JsonResponse({"error": error.code, "detail": str(error)}, status=error.status)
    response["X-Cowscore-Error"] = error.code
    response["Cache-Control"] = "no-store"
    if isinstance(error, Busy):
        response["Retry-After"] = "1"
    if isinstance(error, BadKey):
        response["WWW-Authenticate"] = "Bearer"
    # Django would log a refusal as the host's own error, and mail the admins about every 503.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
