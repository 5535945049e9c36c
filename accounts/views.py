"""Pages for logging in, one's own account, and users."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts import forms, logins, services
from accounts.access import actor, requires
from accounts.models import ANY_ROLE, Role, Token, User
from dfi_web.common.pages import back, form_page
from dfi_web.common.paging import page

_NEW_TOKEN_COOKIE = "dfi_new_token"


class Login(LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        kwargs["form"] = kwargs.get("form") or self.get_form()
        kwargs["form"].label_suffix = ""
        return super().get_context_data(first_start=not User.objects.exists(), **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        logins.record_login(self.request, form.get_user())
        return super().form_valid(form)

    def form_invalid(self, form: Any) -> HttpResponse:
        if {"username", "password"} <= set(form.cleaned_data):
            logins.record_failure(self.request, form.cleaned_data["username"])
        return super().form_invalid(form)


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    services.check_setup(token)

    def create(username: str, password: str, again: None) -> str:
        user = services.create_first_administrator(token, username, password)
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        logins.record_login(request, user)
        return "home"

    lead = "Create the first administrator. This link works once."
    return form_page(
        request,
        forms.SetupForm,
        create,
        title="Welcome to DFI",
        lead=lead,
        button="Create administrator",
    )


@requires(ANY_ROLE)
def account(request: HttpRequest) -> HttpResponse:
    """Show the user's tokens, and create one.

    Its secret crosses the redirect in a cookie: a reload then repeats nothing, and the server
    has stored nothing.
    """
    user = actor(request)
    salt = f"token of user {user.pk}"

    def create(**fields: Any) -> HttpResponse:
        _, secret = services.create_token(user, **fields)
        response = redirect("account")
        response.set_signed_cookie(
            _NEW_TOKEN_COOKIE,
            secret,
            salt,
            max_age=60,
            path=request.path,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Strict",
        )
        return response

    secret = request.get_signed_cookie(_NEW_TOKEN_COOKIE, "", salt, max_age=60)
    response = form_page(
        request,
        forms.TokenForm,
        create,
        template="accounts/account.html",
        tokens=user.tokens.all(),
        secret=secret,
    )
    if secret and request.method == "GET":
        response.delete_cookie(_NEW_TOKEN_COOKIE, request.path)
    return response


@requires(ANY_ROLE)
def password(request: HttpRequest) -> HttpResponse:
    def change(old_password: str, password: str, again: None) -> str:
        user = services.change_password(actor(request), old_password, password)
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed.")
        return "account"

    return form_page(
        request, forms.PasswordForm, change, title="Change password", button="Change password"
    )


@requires(ANY_ROLE)
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    services.revoke_token(actor(request), get_object_or_404(Token, pk=pk))
    messages.success(request, "The token is revoked.")
    return back(request)


@requires(Role.ADMINISTRATOR)
def users(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/users.html", {"page": page(request, User.objects.all())})


@requires(Role.ADMINISTRATOR)
def new_user(request: HttpRequest) -> HttpResponse:
    def create(**fields: Any) -> str:
        services.create_user(actor(request), **fields)
        return "users"

    return form_page(request, forms.NewUserForm, create, title="Add a user", button="Add user")


@requires(Role.ADMINISTRATOR)
def edit_user(request: HttpRequest, pk: int) -> HttpResponse:
    other = get_object_or_404(User, pk=pk)

    def change(**fields: Any) -> str:
        services.change_user(actor(request), other, **fields)
        return "users"

    return form_page(
        request,
        forms.UserForm,
        change,
        template="accounts/user.html",
        initial={"role": other.role, "is_active": other.is_active},
        title=other.username,
        button="Save",
        tokens=other.tokens.all(),
    )
