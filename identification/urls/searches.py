"""The addresses of searches, verifications, reviews and comparisons."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from identification.api import reviews as reviews_api
from identification.api import searches as api
from identification.views import comparisons, reviews, searches, verifications

router = SimpleRouter()
router.register("searches", api.SearchViewSet)
router.register("faces", reviews_api.FaceViewSet, basename="face")
router.register("candidates", reviews_api.CandidateViewSet, basename="candidate")

endpoints = [
    path("identify/", api.Identify.as_view(), name="identify"),
    path("verify/", api.Verify.as_view(), name="verify"),
    path("detect/", api.Detect.as_view(), name="detect"),
    path("compare/", api.Compare.as_view(), name="compare"),
]

urlpatterns = [
    path("", searches.home, name="home"),
    path("verify/", verifications.new, name="verify"),
    path("compare/", comparisons.new, name="compare"),
    path("compare/<uuid:pk>/", comparisons.detail, name="comparison"),
    path("searches/", searches.history, name="searches"),
    path("searches/results.csv", searches.history_csv, name="searches-csv"),
    path("searches/<int:pk>/", searches.detail, name="search"),
    path("searches/<int:pk>/image.jpg", searches.image, name="search-image"),
    path("searches/<int:pk>/overlay.jpg", searches.overlay, name="search-overlay"),
    path("searches/<int:pk>/delete/", searches.erase, name="search-erase"),
    path("candidates/<int:pk>/", searches.explain, name="candidate"),
    path("candidates/<int:pk>/enrol/", searches.add_to_subject, name="candidate-enrol"),
    path("reviews/", reviews.inbox, name="reviews"),
    path("reviews/<int:pk>/", reviews.case, name="review"),
    path("reviews/<int:pk>/answer/", reviews.answer, name="review-answer"),
]
