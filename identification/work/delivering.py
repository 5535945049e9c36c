"""Sending webhooks' messages, signed as the Standard Webhooks specification says."""

import base64
import hmac
import json
import time
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit, urlunsplit

from django.utils import timezone

from dfi_web.jobs.runner import Claim
from identification.models import Delivery, Subject, Webhook
from identification.models.webhooks import SECRET_PREFIX, DeliveryState
from identification.services import webhooks

_TIMEOUT_SECONDS = 10
_TURN_SECONDS = 10  # for each webhook in one job, so that the queue's other work gets its turn
_PAUSES = [timedelta(seconds=seconds) for seconds in (5, 60, 300, 1800, 7200, 21600, 57600)]


def deliver(claim: Claim) -> None:
    """Send each webhook its due messages, until one fails or its turn is over."""
    for webhook in Webhook.objects.all():
        deadline = time.monotonic() + _TURN_SECONDS
        due = webhooks.due().filter(webhook=webhook).select_related("search")
        while time.monotonic() < deadline and (delivery := due.first()):
            delivered, answer = _attempt(webhook, delivery)
            with claim.writing():
                _record(delivery, delivered, answer)
            if not delivered:
                break


def _attempt(webhook: Webhook, delivery: Delivery) -> tuple[bool, str]:
    """Send a message once. Return whether it was accepted, and what to write in the log."""
    body = _body(delivery)
    try:
        status = _post(webhook.url, body, _headers(webhook, delivery, body))
    except OSError as error:
        return False, (error.strerror or type(error).__name__)[:200]
    except HTTPException:
        return False, "The answer was not HTTP."
    return 200 <= status < 300, f"HTTP {status}"


def _record(delivery: Delivery, delivered: bool, answer: str) -> None:
    if delivered:
        state, due = DeliveryState.DELIVERED, delivery.due
    elif delivery.attempts < len(_PAUSES):
        state, due = DeliveryState.WAITING, timezone.now() + _PAUSES[delivery.attempts]
    else:
        state, due = DeliveryState.FAILED, delivery.due
    row = Delivery.objects.filter(pk=delivery.pk)  # which may have been erased meanwhile
    row.update(state=state, due=due, attempts=delivery.attempts + 1, answer=answer)


def _body(delivery: Delivery) -> bytes:
    """Write the message. External ids are looked up now, so that none outlives its subject."""
    search = delivery.search
    ids = [face["subject_id"] for face in delivery.faces]
    external = dict(Subject.objects.filter(pk__in=ids).values_list("pk", "external_id"))
    faces = [face | {"external_id": external.get(face["subject_id"])} for face in delivery.faces]
    data = {
        "search": search.pk,
        "kind": search.kind,
        "claimed": search.claimed_id,
        "reference": search.reference,
        "error": search.error,
        "faces": faces,
    }
    message = {"type": delivery.event, "timestamp": delivery.created.isoformat(), "data": data}
    return json.dumps(message).encode()


def _headers(webhook: Webhook, delivery: Delivery, body: bytes) -> dict[str, str]:
    message_id = f"msg_{delivery.message_id.hex}"
    timestamp = str(int(time.time()))
    key = base64.b64decode(webhook.secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "DFI",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _post(url: str, body: bytes, headers: dict[str, str]) -> int:
    """POST to this address alone, and return the status. No redirect is followed, no body read."""
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    with closing(connect(parts.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
        connection.request("POST", target, body, headers)
        return connection.getresponse().status
