"""The addresses of this app's pages, and of its part of the API."""

from rest_framework.routers import SimpleRouter

from identification.urls import searches, subjects, webhooks

router = SimpleRouter()
for part in (subjects, searches, webhooks):
    router.registry.extend(part.router.registry)
endpoints = [*subjects.endpoints, *searches.endpoints]
urlpatterns = [*searches.urlpatterns, *subjects.urlpatterns, *webhooks.urlpatterns]
