from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.contrib.staticfiles.views import serve
from django.urls import include, path

from evalsite.tracker import views

urlpatterns = [
    path("", views.issue_list, name="issues"),
    path("issues/new/", views.issue_form, name="new-issue"),
    path("issues/<int:pk>/", views.issue_form, name="issue"),
    path("issues/<int:pk>/comment/", views.add_comment, name="add-comment"),
    path("issues/<int:pk>/delete/", views.delete_issue, name="delete-issue"),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("api/", include("evalsite.tracker.api.urls")),
    path("admin/", admin.site.urls),
    path("static/<path:path>", serve, {"insecure": True}),  # straight from the apps: no collectstatic, no proxy
]
