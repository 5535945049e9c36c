"""The addresses of searches, comparisons and candidates."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from identification.api import searches as api
from identification.views import comparisons, searches

router = SimpleRouter()
router.register("searches", api.SearchViewSet)
router.register("candidates", api.CandidateViewSet, basename="candidate")

endpoints = [
    path("identify/", api.Identify.as_view(), name="identify"),
    path("compare/", api.Compare.as_view(), name="compare"),
]

urlpatterns = [
    path("", searches.home, name="home"),
    path("compare/", comparisons.new, name="compare"),
    path("compare/<uuid:pk>/", comparisons.detail, name="comparison"),
    path("searches/", searches.history, name="searches"),
    path("searches/results.csv", searches.history_csv, name="searches-csv"),
    path("searches/<int:pk>/", searches.detail, name="search"),
    path("searches/<int:pk>/image.jpg", searches.image, name="search-image"),
    path("searches/<int:pk>/overlay.jpg", searches.overlay, name="search-overlay"),
    path("searches/<int:pk>/delete/", searches.erase, name="search-erase"),
    path("candidates/<int:pk>/", searches.explain, name="candidate"),
    path("candidates/<int:pk>/verdict/", searches.judge, name="candidate-judge"),
    path("candidates/<int:pk>/enrol/", searches.add_to_subject, name="candidate-enrol"),
]
