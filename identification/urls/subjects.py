"""The addresses of subjects, their photos, their galleries and their enrolment."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from identification.api import imports as imports_api
from identification.api import subjects as api
from identification.views import enrolments, galleries, imports, photos, selections, subjects

router = SimpleRouter()
router.register("galleries", api.GalleryViewSet, basename="gallery")
router.register("subjects", api.SubjectViewSet)
router.register("photos", api.PhotoViewSet)
router.register("enrolments", api.EnrolmentViewSet)
router.register("imports", imports_api.ImportViewSet)

endpoints = [
    path("enrol/", api.Enrol.as_view(), name="enrol"),
    path("import/", imports_api.StartImport.as_view(), name="import"),
]

urlpatterns = [
    path("subjects/", subjects.index, name="subjects"),
    path("subjects/ticked/", selections.act, name="subject-selection"),
    path("subjects/new/", subjects.new, name="subject-new"),
    path("subjects/import/", imports.new, name="import-new"),
    path("subjects/import/<uuid:pk>/", imports.detail, name="import"),
    path("subjects/import/<uuid:pk>/confirm/", imports.confirm, name="import-confirm"),
    path("subjects/import/<uuid:pk>/discard/", imports.discard, name="import-discard"),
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
    path("photos/<int:pk>/points/latest/", photos.latest, name="photo-latest"),
    path("photos/<int:pk>/disguise/", photos.tag, name="photo-tag"),
    path("photos/<int:pk>/delete/", photos.erase, name="photo-erase"),
    path("galleries/", galleries.index, name="galleries"),
    path("galleries/<int:pk>/rename/", galleries.rename, name="gallery-rename"),
    path("galleries/<int:pk>/delete/", galleries.delete, name="gallery-delete"),
]
