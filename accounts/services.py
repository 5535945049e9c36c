"""Creating and changing users and tokens."""

from datetime import datetime

from axes.utils import reset as lift_pause
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from knox.models import AuthToken

from accounts import audit
from accounts.models import Action, Role, Scope, Token, User

_SETUP_SALT = "first administrator"
_SETUP_SECONDS = 24 * 3600


def setup_path() -> str:
    """Return the link that creates the first administrator, or nothing once there is a user."""
    if User.objects.exists():
        return ""
    return reverse("setup", args=[signing.dumps(0, salt=_SETUP_SALT)])


def check_setup(token: str) -> None:
    """Refuse a setup link that is forged, too old or already used."""
    if User.objects.exists():
        raise PermissionDenied("This link has been used. Log in instead.")
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        raise PermissionDenied("This link is not valid. Start DFI again for a new one.") from None


@transaction.atomic
def create_first_administrator(token: str, username: str, password: str) -> User:
    check_setup(token)
    return _save(None, User(username=username, role=Role.ADMINISTRATOR), password)


@transaction.atomic
def create_user(
    user: User, username: str, role: str, password: str, is_active: bool = True
) -> User:
    user.require(Role.ADMINISTRATOR)
    if User.objects.filter(username__iexact=username).exists():
        raise ValidationError({"username": "This name is taken."})
    return _save(user, User(username=username, role=role, is_active=is_active), password)


@transaction.atomic
def change_user(
    user: User,
    other: User,
    role: str | None = None,
    is_active: bool | None = None,
    password: str = "",
) -> User:
    """Change what is given of `other`, unless that leaves the site without an administrator."""
    user.require(Role.ADMINISTRATOR)
    other.role = role or other.role
    if is_active is not None:
        other.is_active = is_active
    others = User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exclude(pk=other.pk)
    if not other.is_administrator and not others.select_for_update():
        raise ValidationError("The site needs one active administrator.")
    return _save(user, other, password)


@transaction.atomic
def change_password(user: User, old_password: str, password: str) -> User:
    if not user.check_password(old_password):
        raise ValidationError({"old_password": "This is not your password."})
    return _save(user, user, password)


def _save(by: User | None, user: User, password: str) -> User:
    """Validate and save a user, with a new password if one is given, and audit the change."""
    if password or not user.pk:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise ValidationError({"password": error.messages}) from None
        user.set_password(password)
    user.full_clean(exclude=["last_login"])
    user.save()
    state = user.role if user.is_active else "disabled"
    audit.record(by or user, Action.ADMINISTERED, f"user {user.username}: {state}")
    if password:
        password_was_set(by or user, user)
    return user


def password_was_set(by: User | None, user: User) -> None:
    """Audit a new password, and lift the pause that wrong guesses put on the user's name."""
    lift_pause(username=user.username)
    audit.record(by, Action.PASSWORD_SET, f"user {user.username}")


@transaction.atomic
def create_token(
    user: User, name: str, scope: str = Scope.ALL, expires: datetime | None = None
) -> tuple[Token, str]:
    """Create a token. Its secret is returned with it, and is not stored."""
    if scope != Scope.ALL and not user.is_operator:
        raise ValidationError({"scope": "Verifying and identifying need the operator role."})
    if expires and expires <= timezone.now():
        raise ValidationError({"expires": "This is in the past."})
    hashed, secret = AuthToken.objects.create(user)
    token = Token.objects.create(secret=hashed, user=user, name=name, scope=scope, expires=expires)
    audit.record(user, Action.ADMINISTERED, f"token {token.pk} created, with scope {scope}")
    return token, secret


@transaction.atomic
def revoke_token(user: User, token: Token) -> None:
    if token.user != user:
        user.require(Role.ADMINISTRATOR)
    audit.record(user, Action.ADMINISTERED, f"token {token.pk} revoked")
    token.secret.delete()
