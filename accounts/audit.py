"""Writing to the audit trail."""

from accounts.models import Action, Event, User


def record(user: User | None, action: Action, detail: str) -> None:
    """Add a line to the audit trail. `detail` must hold no subject's name.

    No user means a command on the server, or a timer.
    """
    Event.objects.create(
        username=user.username if user else "(server)", action=action, detail=detail[:300]
    )
