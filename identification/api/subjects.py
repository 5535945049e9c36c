from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.api import ReadDeleteViewSet, file_schema, job_schema, valid
from dfi_web.common.pages import download
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import JobSerializer, job_response
from identification import editor
from identification.api import serializers as shapes
from identification.filters import SubjectFilter
from identification.models import Enrolment, NamedGallery, Photo, Subject
from identification.services import enrolment, erasure, exports, subjects
from identification.services.subjects import Consent


class Enrol(APIView):
    """Create a subject with their first photos."""

    parser_classes = [MultiPartParser]
    write_role = Role.OPERATOR

    @job_schema(shapes.EnrolSerializer, shapes.EnrolledSerializer)
    def post(self, request: Request) -> Response:
        fields = valid(shapes.EnrolSerializer, request)
        wait, consent = fields.pop("wait"), Consent.take(fields)
        subject, job = enrolment.enrol(actor(request), consent=consent, **fields)
        return job_response(
            request, jobs.wait(job, wait), shapes.EnrolledSerializer, subject=subject
        )


class Import(APIView):
    """Enrol a zip of people. `/enrolments/?job=` reports on each file."""

    parser_classes = [MultiPartParser]
    write_role = Role.OPERATOR

    @job_schema(shapes.ImportSerializer, JobSerializer)
    def post(self, request: Request) -> Response:
        fields = valid(shapes.ImportSerializer, request)
        job = enrolment.import_people(
            actor(request), fields["archive"], Consent.take(fields), fields.get("galleries", ())
        )
        return job_response(request, jobs.wait(job, fields["wait"]))


class GalleryViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, ReadDeleteViewSet):
    queryset = NamedGallery.objects.all()
    serializer_class = shapes.GallerySerializer
    write_role = Role.OPERATOR

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = subjects.save_gallery(
            actor(self.request), serializer.validated_data["name"]
        )

    def perform_update(self, serializer: Any) -> None:
        gallery = serializer.instance
        subjects.save_gallery(
            actor(self.request), serializer.validated_data.get("name", gallery.name), gallery
        )

    def perform_destroy(self, instance: NamedGallery) -> None:
        subjects.delete_gallery(actor(self.request), instance)


class SubjectViewSet(mixins.CreateModelMixin, ReadDeleteViewSet):
    """Deleting a subject erases everything that is held on them."""

    queryset = Subject.objects.prefetch_related("galleries", "photos")
    serializer_class = shapes.SubjectSerializer
    filterset_class = SubjectFilter
    write_role = Role.OPERATOR

    def _show(self, subject: Subject) -> Response:
        return Response(self.get_serializer(self.queryset.get(pk=subject.pk)).data)

    def perform_create(self, serializer: Any) -> None:
        fields = dict(serializer.validated_data)
        consent = Consent.take(fields)
        serializer.instance = subjects.create(actor(self.request), consent=consent, **fields)

    @extend_schema(request=shapes.SubjectDetailsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        details = shapes.SubjectDetailsSerializer(data=request.data, partial=True)
        details.is_valid(raise_exception=True)
        return self._show(
            subjects.change(actor(request), self.get_object(), **details.validated_data)
        )

    def perform_destroy(self, instance: Subject) -> None:
        erasure.erase_subject(actor(self.request), instance)

    @job_schema(shapes.NewPhotosSerializer, shapes.EnrolledSerializer)
    @action(["post"], detail=True, parser_classes=[MultiPartParser])
    def photos(self, request: Request, pk: str) -> Response:
        """Add photos."""
        fields = valid(shapes.NewPhotosSerializer, request)
        wait = fields.pop("wait")
        job = jobs.wait(enrolment.add_photos(actor(request), self.get_object(), **fields), wait)
        return job_response(request, job, shapes.EnrolledSerializer, subject=self.get_object())

    @extend_schema(request=shapes.ConsentSerializer)
    @action(["post"], detail=True)
    def consent(self, request: Request, pk: str) -> Response:
        """Record a new consent in place of the old."""
        given = Consent(**valid(shapes.ConsentSerializer, request))
        return self._show(subjects.record_consent(actor(request), self.get_object(), given))

    @extend_schema(responses={204: None})
    @consent.mapping.delete
    def end_consent(self, request: Request, pk: str) -> Response:
        """End their consent. Matching stops at once."""
        subjects.end_consent(actor(request), self.get_object())
        return Response(status=204)

    @extend_schema(request=shapes.MergeSerializer)
    @action(["post"], detail=True)
    def merge(self, request: Request, pk: str) -> Response:
        """Merge this subject into another."""
        into = valid(shapes.MergeSerializer, request)["into"]
        return self._show(subjects.merge(actor(request), self.get_object(), into))

    @file_schema("application/zip")
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """All that is held on this subject."""
        return download(
            exports.subject_zip(actor(request), self.get_object()),
            f"subject-{pk}.zip",
            "application/zip",
        )


class PhotoViewSet(mixins.UpdateModelMixin, ReadDeleteViewSet):
    queryset = Photo.objects.all()
    serializer_class = shapes.PhotoSerializer
    filterset_fields = ["subject"]
    write_role = Role.OPERATOR

    def perform_update(self, serializer: Any) -> None:
        photo = serializer.instance
        subjects.tag_photo(
            actor(self.request), photo, serializer.validated_data.get("disguise", photo.disguise)
        )

    def perform_destroy(self, instance: Photo) -> None:
        erasure.erase_photo(actor(self.request), instance)

    @file_schema("image/jpeg")
    @action(detail=True)
    def image(self, request: Request, pk: str) -> HttpResponseBase:
        return storage.respond(self.get_object().image)

    @extend_schema(request=editor.PointsSerializer)
    @action(["post"], detail=True)
    def points(self, request: Request, pk: str) -> Response:
        """Correct the keypoints. The template is made again from them."""
        subjects.correct_points(actor(request), self.get_object(), *editor.submitted(request.data))
        return Response(self.get_serializer(self.get_object()).data)


class EnrolmentViewSet(viewsets.ReadOnlyModelViewSet):
    """What became of each uploaded file."""

    queryset = Enrolment.objects.all()
    serializer_class = shapes.EnrolmentSerializer
    filterset_fields = ["job", "subject", "state"]
    read_role = write_role = Role.OPERATOR

    @file_schema("image/jpeg")
    @action(detail=True)
    def image(self, request: Request, pk: str) -> HttpResponseBase:
        """The photo that an open question is about."""
        return storage.respond(self.get_object().image)

    @extend_schema(request=shapes.AnswerSerializer)
    @action(["post"], detail=True)
    def answer(self, request: Request, pk: str) -> Response:
        """Choose a face, accept a photo that looks like another subject, or discard it."""
        fields = valid(shapes.AnswerSerializer, request)
        if job := enrolment.answer(actor(request), self.get_object(), fields["face"]):
            jobs.wait(job, fields["wait"])
        return Response(self.get_serializer(self.get_object()).data)
