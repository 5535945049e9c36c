"""Adding and removing webhooks, and starting the job that sends their messages."""

from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import OPEN, Job, Queue
from identification import serving
from identification.models import Delivery, Webhook
from identification.models.webhooks import DeliveryState

DELIVER = "identification.deliver"


@transaction.atomic
def add(user: User, url: str) -> Webhook:
    """Add a webhook, with a new secret."""
    user.require(Role.ADMINISTRATOR)
    if not _is_usable(url):
        message = "Give an http or https address in ASCII, with no spaces, user name or password."
        raise ValidationError({"url": message})
    webhook = Webhook.objects.create(url=url)
    audit.record(user, Action.ADMINISTERED, f"webhook {webhook.pk} added: {urlsplit(url).netloc}")
    return webhook


def _is_usable(url: str) -> bool:
    """Check an address. Django's validator would refuse a bare host name, as on an intranet."""
    if not (url.isascii() and url.isprintable()) or " " in url:
        return False
    try:
        parts = urlsplit(url)
        has_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in {"http", "https"} and has_host and "@" not in parts.netloc


@transaction.atomic
def remove(user: User, webhook: Webhook) -> None:
    """Delete a webhook with its log, and the messages that still wait."""
    user.require(Role.ADMINISTRATOR)
    serving.lock()  # which whoever announces an outcome holds
    audit.record(user, Action.ADMINISTERED, f"webhook {webhook.pk} deleted")
    webhook.delete()


def due() -> QuerySet[Delivery]:
    """List the messages that should be tried now, the oldest first."""
    waiting = Delivery.objects.filter(state=DeliveryState.WAITING, due__lte=timezone.now())
    return waiting.order_by("pk")


def send_due() -> None:
    """Start the job that sends messages, if any is due and no such job is open."""
    if due().exists() and not Job.objects.filter(task=DELIVER, state__in=OPEN).exists():
        jobs.start(None, DELIVER, Queue.BATCH)
