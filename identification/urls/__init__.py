"""The addresses of this app's pages, and of its part of the API."""

from rest_framework.routers import SimpleRouter

from identification.urls import searches, subjects

router = SimpleRouter()
router.registry.extend([*subjects.router.registry, *searches.router.registry])
endpoints = [*subjects.endpoints, *searches.endpoints]
urlpatterns = [*searches.urlpatterns, *subjects.urlpatterns]
