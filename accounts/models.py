"""Users and their roles, API tokens, and the lines of the audit trail."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import PermissionDenied
from django.db import models


class Role(models.TextChoices):
    """The roles, lowest first. Each may do all that the lower ones may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    TRAINER = "trainer"
    ADMINISTRATOR = "administrator"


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
        """Say whether this user is active and has this role or a higher one."""
        return self.is_active and Role.values.index(self.role) >= Role.values.index(role)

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


class Token(models.Model):
    """A name for one of knox's tokens, which are stored hashed."""

    secret = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name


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
