"""`dfi changepassword`: setting a password on the server."""

import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from accounts import services
from accounts.models import User


class Command(changepassword.Command):
    """Django's command, with what follows any new password."""

    def handle(self, *args: Any, **options: Any) -> str | None:
        """Ask for the password, then audit it and lift the user's pause."""
        message = super().handle(*args, **options)
        user = User.objects.get(username=options["username"] or getpass.getuser())
        services.password_was_set(None, user)
        return message
