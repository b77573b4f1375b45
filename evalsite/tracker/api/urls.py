from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from evalsite.tracker.api import views

router = SimpleRouter()
router.register("users", views.Users)
router.register("projects", views.Projects)
router.register("states", views.States)
router.register("labels", views.Labels)
router.register("cycles", views.Cycles)
router.register("issues", views.Issues)
router.register("comments", views.Comments)
router.register("attachments", views.Attachments)
router.register("activities", views.Activities)

urlpatterns = [path("schema/", SpectacularJSONAPIView.as_view(), name="schema"), *router.urls]
