"""The addresses of webhooks and their delivery logs."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from identification.api import webhooks as api
from identification.views import webhooks

router = SimpleRouter()
router.register("webhooks", api.WebhookViewSet)
router.register("deliveries", api.DeliveryViewSet)

urlpatterns = [
    path("webhooks/", webhooks.index, name="webhooks"),
    path("webhooks/<int:pk>/", webhooks.detail, name="webhook"),
    path("webhooks/<int:pk>/delete/", webhooks.delete, name="webhook-delete"),
]
