"""The tables of webhooks and of the messages sent to them."""

import base64
import secrets
import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from identification.models.searches import Search

SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    """Make a signing secret in the form that Standard Webhooks gives it."""
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(models.Model):
    """An address that is told of every outcome and verdict."""

    url = models.CharField(max_length=500)
    secret = models.CharField(max_length=100, default=new_secret)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.url

    def get_absolute_url(self) -> str:
        """Return the address of its delivery log."""
        return reverse("webhook", args=[self.pk])


class DeliveryState(models.TextChoices):
    """How far a message has come."""

    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    """One message to one webhook. It knows subjects by number only, and goes with its search."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    search = models.ForeignKey(Search, models.CASCADE, related_name="+")
    message_id = models.UUIDField(default=uuid.uuid4)  # the same in every attempt
    event = models.CharField(max_length=30)
    faces = models.JSONField()  # as they stood at the event
    state = models.CharField(
        max_length=10, choices=DeliveryState, default=DeliveryState.WAITING, db_index=True
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    answer = models.CharField(max_length=200, blank=True)  # to the latest attempt
    due = models.DateTimeField(default=timezone.now)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
