"""Users and their roles, API tokens, and the lines of the audit trail."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import PermissionDenied
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    """The roles that a user can be given."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    TRAINER = "trainer"
    ADMINISTRATOR = "administrator"
    AUDITOR = "auditor"


ANY_ROLE = "any"  # what a page asks for if it is open to every user, such as their own account
_INCLUDED: dict[str, set[str]] = {
    Role.VIEWER: set(),
    Role.OPERATOR: {Role.VIEWER},
    Role.TRAINER: {Role.VIEWER, Role.OPERATOR},
    Role.ADMINISTRATOR: {Role.VIEWER, Role.OPERATOR, Role.TRAINER, Role.AUDITOR},
    Role.AUDITOR: set(),
}


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=20, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)
    created = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager["User"]()
    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def has_role(self, role: str) -> bool:
        """Say whether this user is active and has this role, or one that includes it."""
        return self.is_active and role in {ANY_ROLE, self.role, *_INCLUDED[self.role]}

    def require(self, role: str) -> None:
        """Raise `PermissionDenied` unless this user has the role."""
        if not self.has_role(role):
            raise PermissionDenied(
                f"This needs the {role} role. An administrator can give it to you."
            )

    @property
    def is_operator(self) -> bool:
        return self.has_role(Role.OPERATOR)

    @property
    def is_trainer(self) -> bool:
        return self.has_role(Role.TRAINER)

    @property
    def is_administrator(self) -> bool:
        return self.has_role(Role.ADMINISTRATOR)


class Scope(models.TextChoices):
    """What a token may be used for."""

    ALL = "all", "All that I may do"
    VERIFY = "verify", "Only verifying"
    IDENTIFY = "identify", "Only identifying"


class Token(models.Model):
    """The name and limits of one of knox's tokens, which are stored hashed."""

    secret = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=20, choices=Scope, default=Scope.ALL)
    expires = models.DateTimeField(null=True, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= timezone.now()


class Action(models.TextChoices):
    """What a line of the audit trail records."""

    SEARCHED = "searched"
    OUTCOME = "outcome"  # who a face was taken to be, by a search or by a reviewer
    ENROLLED = "enrolled"
    CHANGED = "changed"
    GALLERY_CHANGED = "gallery_changed", "Gallery changed"
    EXPORTED = "exported"
    ERASED = "erased"
    ADMINISTERED = "administered"
    LOGGED_IN = "logged_in", "Logged in"
    LOGIN_FAILED = "login_failed", "Login failed"
    PASSWORD_SET = "password_set", "Password set"


class Event(models.Model):
    """A line of the audit trail. Subjects appear by number only, so it outlives their erasure."""

    time = models.DateTimeField(auto_now_add=True)
    username = models.CharField(max_length=150)
    action = models.CharField(max_length=20, choices=Action)
    detail = models.CharField(max_length=300)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.username} {self.action} {self.detail}"
