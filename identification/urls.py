"""The addresses of this app's pages, and of its part of the API."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from identification.api import searches as searches_api
from identification.api import subjects as subjects_api
from identification.views import comparisons, enrolments, galleries, photos, searches, subjects

router = SimpleRouter()
router.register("galleries", subjects_api.GalleryViewSet, basename="gallery")
router.register("subjects", subjects_api.SubjectViewSet)
router.register("photos", subjects_api.PhotoViewSet)
router.register("enrolments", subjects_api.EnrolmentViewSet)
router.register("searches", searches_api.SearchViewSet)
router.register("candidates", searches_api.CandidateViewSet, basename="candidate")

endpoints = [
    path("enrol/", subjects_api.Enrol.as_view(), name="enrol"),
    path("import/", subjects_api.Import.as_view(), name="import"),
    path("identify/", searches_api.Identify.as_view(), name="identify"),
    path("compare/", searches_api.Compare.as_view(), name="compare"),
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
    path("subjects/", subjects.index, name="subjects"),
    path("subjects/new/", subjects.new, name="subject-new"),
    path("subjects/import/", enrolments.new_import, name="import-new"),
    path("subjects/import/<uuid:pk>/", enrolments.import_report, name="import"),
    path("subjects/questions/", enrolments.questions, name="questions"),
    path("subjects/<int:pk>/", subjects.detail, name="subject"),
    path("subjects/<int:pk>/edit/", subjects.edit, name="subject-edit"),
    path("subjects/<int:pk>/consent/", subjects.consent, name="subject-consent"),
    path("subjects/<int:pk>/consent/end/", subjects.end_consent, name="subject-end-consent"),
    path("subjects/<int:pk>/merge/", subjects.merge, name="subject-merge"),
    path("subjects/<int:pk>/erase/", subjects.erase, name="subject-erase"),
    path("subjects/<int:pk>/export.zip", subjects.export, name="subject-export"),
    path("enrolments/<int:pk>/answer/", enrolments.answer, name="enrolment-answer"),
    path("enrolments/<int:pk>/image.jpg", enrolments.image, name="enrolment-image"),
    path("photos/<int:pk>/image.jpg", photos.image, name="photo-image"),
    path("photos/<int:pk>/points/", photos.points, name="photo-points"),
    path("photos/<int:pk>/disguise/", photos.tag, name="photo-tag"),
    path("photos/<int:pk>/delete/", photos.erase, name="photo-erase"),
    path("galleries/", galleries.index, name="galleries"),
    path("galleries/<int:pk>/rename/", galleries.rename, name="gallery-rename"),
    path("galleries/<int:pk>/delete/", galleries.delete, name="gallery-delete"),
]
