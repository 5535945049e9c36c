from django.contrib.auth.views import LogoutView
from django.urls import path
from rest_framework.routers import SimpleRouter

from accounts import api, views
from accounts.access import requires
from accounts.models import ANY_ROLE

router = SimpleRouter()
router.register("users", api.UserViewSet)
router.register("tokens", api.TokenViewSet)

endpoints = [path("password/", api.Password.as_view(), name="password")]

urlpatterns = [
    path("setup/<token>/", views.setup, name="setup"),
    path("login/", views.Login.as_view(), name="login"),
    path("logout/", requires(ANY_ROLE)(LogoutView.as_view()), name="logout"),
    path("account/", views.account, name="account"),
    path("account/password/", views.password, name="password"),
    path("tokens/<int:pk>/revoke/", views.revoke_token, name="token-revoke"),
    path("users/", views.users, name="users"),
    path("users/new/", views.new_user, name="user-new"),
    path("users/<int:pk>/", views.edit_user, name="user"),
]
