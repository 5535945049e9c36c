"""Every route: the API under /api/v1/, the probes of health, and each app's pages."""

from typing import Any

from csp.decorators import csp_update
from django.contrib.auth.decorators import login_required
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

import accounts.urls
import identification.urls
import training.urls
from dfi_web.jobs import api as jobs_api
from dfi_web.jobs import views as jobs
from dfi_web.jobs.calls import with_call_rules
from dfi_web.ops import health
from dfi_web.ops.audit import urls as audit

router = SimpleRouter()
router.register("jobs", jobs_api.JobViewSet)
for app in (accounts.urls, identification.urls, training.urls, audit):
    router.registry.extend(app.router.registry)

_reference = SpectacularSwaggerSplitView.as_view(
    url_name="api:schema", template_name="reference.html"
)
_allow_inline_styles = csp_update({"style-src": ["'self'", "'unsafe-inline'"]})  # Swagger UI's
endpoints: list[Any] = [
    *router.urls,
    *accounts.urls.endpoints,
    *identification.urls.endpoints,
    path("workers/", health.Workers.as_view(), name="workers"),
]
api = [
    *map(with_call_rules, endpoints),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("", login_required(_allow_inline_styles(_reference)), name="reference"),
]
urlpatterns = [
    path("api/v1/", include((api, "api"))),
    path("healthz", health.alive, name="alive"),
    path("readyz", health.ready, name="ready"),
    path("workers/", health.page, name="workers"),
    path("jobs/<uuid:pk>/", jobs.progress, name="job-progress"),
    path("jobs/<uuid:pk>/cancel/", jobs.cancel, name="job-cancel"),
    path("", include(accounts.urls)),
    path("", include(audit)),
    path("", include(identification.urls)),
    path("", include(training.urls)),
]

handler400 = "dfi_web.common.errors.bad_request"
handler403 = "dfi_web.common.errors.forbidden"
handler404 = "dfi_web.common.errors.not_found"
handler500 = "dfi_web.common.errors.server_error"
