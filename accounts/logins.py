"""Where a login comes from, and what the throttle and the audit trail keep of it."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from accounts import audit
from accounts.models import Action, User


def client_address(request: HttpRequest) -> str | None:
    """Return the client's address, which only a trusted proxy may speak for.

    Each proxy appends its peer to `X-Forwarded-For`, so the list is read from the right, and
    believed as far as the first address that is no trusted proxy's.
    """
    address = _parse(request.META.get("REMOTE_ADDR", ""))
    for hop in reversed(request.headers.get("X-Forwarded-For", "").split(",")):
        is_proxy = address and any(address in network for network in settings.TRUSTED_PROXIES)
        if not is_proxy or not (forwarded := _parse(hop)):
            break
        address = forwarded
    return str(address) if address else None


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip().partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def throttled_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Return the name under which failures are counted: a user's, or else a digest.

    What was typed may be a password in the wrong box, so it is neither stored nor logged.
    """
    typed = str((credentials or request.POST).get("username", ""))
    if "\0" not in typed and User.objects.filter(username=typed).exists():
        return typed
    return salted_hmac("login name", typed, algorithm="sha256").hexdigest()


def record_login(request: HttpRequest, user: User) -> None:
    """Add a login to the audit trail."""
    audit.record(user, Action.LOGGED_IN, f"from {client_address(request)}")


def record_failure(request: HttpRequest, typed_name: str) -> None:
    """Add a failed login to the audit trail, with the name only if it is a user's."""
    user = User.objects.filter(username=typed_name).first() or User(username="(unknown)")
    audit.record(user, Action.LOGIN_FAILED, f"from {client_address(request)}")
