"""The API of subjects, their photos, their galleries and their enrolment."""

from typing import Any

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.api import ReadDeleteViewSet, file_schema, valid
from dfi_web.common.pages import download
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import job_response
from identification import editor
from identification.api.photo_bodies import ANY_BODY, UPLOAD_OR_BASE64, photo_schema
from identification.api.serializers import subjects as serializers
from identification.filters.subjects import SubjectFilter
from identification.models import Enrolment, NamedGallery, Photo, Subject
from identification.services import enrolment, erasure, exports, subjects
from identification.services.subjects import Consent


class Enrol(APIView):
    """Enrols new subjects."""

    parser_classes = UPLOAD_OR_BASE64
    write_role = Role.OPERATOR

    @photo_schema(serializers.EnrolSerializer, serializers.EnrolledSerializer, raw=False)
    def post(self, request: Request) -> Response:
        """Create a subject with their first photos."""
        fields = valid(serializers.EnrolSerializer, request)
        wait = fields.pop("wait")
        consent = Consent.take(fields)
        subject, job = enrolment.enrol(actor(request), consent=consent, **fields)
        job = jobs.wait(job, wait)
        return job_response(request, job, serializers.EnrolledSerializer, subject=subject)


class GalleryViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, ReadDeleteViewSet):
    """Named groups of subjects that a search can be limited to."""

    queryset = NamedGallery.objects.all()
    serializer_class = serializers.GallerySerializer
    write_role = Role.OPERATOR

    def perform_create(self, serializer: Any) -> None:
        """Create the gallery."""
        name = serializer.validated_data["name"]
        serializer.instance = subjects.save_gallery(actor(self.request), name)

    def perform_update(self, serializer: Any) -> None:
        """Rename the gallery."""
        gallery = serializer.instance
        name = serializer.validated_data.get("name", gallery.name)
        subjects.save_gallery(actor(self.request), name, gallery)

    def perform_destroy(self, instance: NamedGallery) -> None:
        """Delete the gallery, and leave its subjects enrolled."""
        subjects.delete_gallery(actor(self.request), instance)


class SubjectViewSet(mixins.CreateModelMixin, ReadDeleteViewSet):
    """The enrolled people. Deleting a subject erases everything that is held on them."""

    queryset = Subject.objects.prefetch_related("galleries", "photos")
    serializer_class = serializers.SubjectSerializer
    filterset_class = SubjectFilter
    raw_field = "photos"
    write_role = Role.OPERATOR

    def _show(self, subject: Subject) -> Response:
        return Response(self.get_serializer(get_object_or_404(self.queryset, pk=subject.pk)).data)

    def perform_create(self, serializer: Any) -> None:
        """Create a subject who has no photos yet."""
        fields = dict(serializer.validated_data)
        consent = Consent.take(fields)
        serializer.instance = subjects.create(actor(self.request), consent=consent, **fields)

    @extend_schema(request=serializers.SubjectDetailsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a subject's name, id, notes or galleries."""
        details = serializers.SubjectDetailsSerializer(data=request.data, partial=True)
        details.is_valid(raise_exception=True)
        subject = subjects.change(actor(request), self.get_object(), **details.validated_data)
        return self._show(subject)

    def perform_destroy(self, instance: Subject) -> None:
        """Erase the subject."""
        erasure.erase_subject(actor(self.request), instance)

    @photo_schema(serializers.NewPhotosSerializer, serializers.EnrolledSerializer)
    @action(["post"], detail=True, parser_classes=ANY_BODY)
    def photos(self, request: Request, pk: str) -> Response:
        """Add photos."""
        fields = valid(serializers.NewPhotosSerializer, request)
        wait = fields.pop("wait")
        job = jobs.wait(enrolment.add_photos(actor(request), self.get_object(), **fields), wait)
        return job_response(request, job, serializers.EnrolledSerializer, subject=self.get_object())

    @extend_schema(request=serializers.ConsentChangeSerializer)
    @action(["post"], detail=True)
    def consent(self, request: Request, pk: str) -> Response:
        """Record a new consent in place of the old."""
        fields = valid(serializers.ConsentChangeSerializer, request)
        given = Consent.take(fields)
        subject = subjects.record_consent(actor(request), self.get_object(), given, **fields)
        return self._show(subject)

    @extend_schema(responses={204: None})
    @consent.mapping.delete
    def end_consent(self, request: Request, pk: str) -> Response:
        """End their consent. Matching stops at once."""
        subjects.end_consent(actor(request), self.get_object())
        return Response(status=204)

    @extend_schema(request=serializers.MergeSerializer)
    @action(["post"], detail=True)
    def merge(self, request: Request, pk: str) -> Response:
        """Merge this subject into another."""
        into = valid(serializers.MergeSerializer, request)["into"]
        return self._show(subjects.merge(actor(request), self.get_object(), into))

    @file_schema("application/zip")
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """All that is held on this subject."""
        content = exports.subject_zip(actor(request), self.get_object())
        return download(content, f"subject-{pk}.zip", "application/zip")


class PhotoViewSet(mixins.UpdateModelMixin, ReadDeleteViewSet):
    """The subjects' enrolled photos."""

    queryset = Photo.objects.all()
    serializer_class = serializers.PhotoSerializer
    filterset_fields = ["subject"]
    write_role = Role.OPERATOR

    def perform_update(self, serializer: Any) -> None:
        """Record which disguise the photo shows."""
        photo = serializer.instance
        disguise = serializer.validated_data.get("disguise", photo.disguise)
        subjects.tag_photo(actor(self.request), photo, disguise)

    def perform_destroy(self, instance: Photo) -> None:
        """Erase the photo."""
        erasure.erase_photo(actor(self.request), instance)

    @file_schema("image/jpeg")
    @action(detail=True)
    def image(self, request: Request, pk: str) -> HttpResponseBase:
        """The face as it was cut from the upload."""
        return storage.respond(self.get_object().image)

    @extend_schema(request=editor.PointsSerializer)
    @action(["post"], detail=True)
    def points(self, request: Request, pk: str) -> Response:
        """Correct the keypoints. The template is made again from them."""
        photo = self.get_object()
        placed = editor.submitted(request.data, photo.width, photo.height)
        subjects.correct_points(actor(request), photo, placed)
        return Response(self.get_serializer(photo).data)


class EnrolmentViewSet(viewsets.ReadOnlyModelViewSet):
    """What became of each uploaded file."""

    queryset = Enrolment.objects.select_related("subject")
    serializer_class = serializers.EnrolmentSerializer
    filterset_fields = ["job", "subject", "state"]
    read_role = write_role = Role.OPERATOR

    @file_schema("image/jpeg")
    @action(detail=True)
    def image(self, request: Request, pk: str) -> HttpResponseBase:
        """The photo that an open question is about."""
        return storage.respond(self.get_object().image)

    @extend_schema(request=serializers.AnswerSerializer)
    @action(["post"], detail=True)
    def answer(self, request: Request, pk: str) -> Response:
        """Choose a face, accept a photo that was held, or discard it."""
        fields = valid(serializers.AnswerSerializer, request)
        if job := enrolment.answer(actor(request), self.get_object(), fields["face"]):
            jobs.wait(job, fields["wait"])
        return Response(self.get_serializer(self.get_object()).data)
