"""The addresses of the audit trail and the consent register."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from dfi_web.ops.audit import api, views
from dfi_web.ops.audit.registers import CONSENTS, TRAIL

router = SimpleRouter()
router.register("audit", api.EventViewSet, basename="event")
router.register("consents", api.ConsentViewSet, basename="consent")

urlpatterns = [
    path("audit/", views.show, {"register": TRAIL, "template": "audit/trail.html"}, name="audit"),
    path("audit/trail.csv", views.download, {"register": TRAIL}, name="audit-csv"),
    path(
        "audit/consents/",
        views.show,
        {"register": CONSENTS, "template": "audit/consents.html"},
        name="consents",
    ),
    path("audit/consents.csv", views.download, {"register": CONSENTS}, name="consents-csv"),
]
