"""The API of webhooks and their delivery logs."""

from typing import Any

from rest_framework import mixins, serializers, viewsets

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import ReadDeleteViewSet
from identification.models import Delivery, Webhook
from identification.services import webhooks


class WebhookSerializer(serializers.ModelSerializer):
    """An address that is told of every outcome and verdict."""

    class Meta:
        model = Webhook
        read_only_fields = ["secret"]
        fields = ["id", "url", "secret", "created"]


class DeliverySerializer(serializers.ModelSerializer):
    """One message to one webhook, and how its latest attempt went."""

    class Meta:
        model = Delivery
        fields = [
            "id",
            "webhook",
            "search",
            "event",
            "state",
            "attempts",
            "answer",
            "due",
            "created",
        ]


class WebhookViewSet(mixins.CreateModelMixin, ReadDeleteViewSet):
    """The addresses that are told of every outcome and verdict."""

    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer
    read_role = Role.ADMINISTRATOR

    def perform_create(self, serializer: Any) -> None:
        """Add the webhook."""
        serializer.instance = webhooks.add(actor(self.request), serializer.validated_data["url"])

    def perform_destroy(self, instance: Webhook) -> None:
        """Delete the webhook with its log."""
        webhooks.remove(actor(self.request), instance)


class DeliveryViewSet(viewsets.ReadOnlyModelViewSet):
    """The log of webhooks' messages, the newest first."""

    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer
    filterset_fields = ["webhook", "state"]
    lookup_value_regex = r"[0-9]{1,18}"
    read_role = Role.ADMINISTRATOR
