"""Forms for users, passwords and tokens."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from accounts.models import Role, Scope
from dfi_web.common.forms import date_field

_ROLES = (
    "Viewers read subjects and results. Operators also enrol, search and erase. "
    "Trainers also train and activate models. Administrators also manage users. "
    "Auditors read only the audit trail and the consent register."
)


def _password(label: str = "Password", **kwargs: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, widget=widget, **kwargs)


class _NewPasswordForm(forms.Form):
    password = _password(help_text="Eight characters or more, and not a common one.")
    again = _password("Password again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class SetupForm(_NewPasswordForm):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True}))
    field_order = ["username"]


class PasswordForm(_NewPasswordForm):
    old_password = forms.CharField(
        label="Present password", strip=False, widget=forms.PasswordInput
    )
    field_order = ["old_password"]


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Role, help_text=_ROLES)
    password = _password()


class UserForm(forms.Form):
    role = forms.ChoiceField(choices=Role, help_text=_ROLES)
    is_active = forms.BooleanField(label="May log in and use tokens", required=False)
    password = _password("New password", required=False, help_text="Leave empty to keep it.")


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100, help_text="What will use it.")
    scope = forms.ChoiceField(label="May be used for", choices=Scope, required=False)
    expires = date_field(label="Last day", required=False, help_text="Leave empty for no end.")

    def clean_scope(self) -> str:
        return str(self.cleaned_data["scope"] or Scope.ALL)

    def clean_expires(self) -> datetime | None:
        day = self.cleaned_data["expires"]
        if day and day.year >= 9999:  # its end may lie beyond the last time that can be stored
            raise forms.ValidationError("This is too far ahead. Leave it empty for no end.")
        return day and timezone.make_aware(datetime.combine(day, time.max))
