"""The API of data sets and their images."""

from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from dfi_web.common.api import file_schema, job_schema, valid
from dfi_web.jobs import services as jobs
from identification import editor
from training import responses
from training.api.base import TrainerViewSet
from training.api.serializers import datasets as serializers
from training.filters import ImageFilter
from training.models import Dataset, DatasetImage, LabelStatus
from training.services import annotating, datasets, turns


class DatasetViewSet(TrainerViewSet):
    """Data sets to train and measure on."""

    queryset = Dataset.objects.select_related("job")
    serializer_class = serializers.DatasetSerializer

    @job_schema(serializers.DatasetImportSerializer, serializers.DatasetSerializer)
    @action(["post"], detail=False, url_path="import", parser_classes=[MultiPartParser])
    def import_zip(self, request: Request) -> Response:
        """Import a zip of photos, with or without annotations."""
        fields = valid(serializers.DatasetImportSerializer, request)
        wait = fields.pop("wait")
        dataset = datasets.import_from(actor(request), fields.pop("archive"), **fields)
        unfinished = dataset.job and jobs.wait(dataset.job, wait).is_open
        return self.show(dataset, 202 if unfinished else 200)

    @extend_schema(request=serializers.FromGallerySerializer)
    @action(["post"], detail=False, url_path="from-gallery")
    def from_gallery(self, request: Request) -> Response:
        """Make a data set of the photos of the subjects whose consent covers training."""
        fields = valid(serializers.FromGallerySerializer, request)
        return self.show(datasets.from_gallery(actor(request), **fields))

    @extend_schema(request=serializers.SplitSerializer)
    @action(["post"], detail=True)
    def split(self, request: Request, pk: str) -> Response:
        """Split the data set anew into train, validation and test."""
        dataset = self.get_object()
        datasets.resplit(actor(request), dataset, **valid(serializers.SplitSerializer, request))
        return self.show(dataset)

    @extend_schema(
        request=serializers.BuildSerializer,
        responses={202: serializers.DatasetSerializer(many=True)},
    )
    @action(["post"], detail=True, pagination_class=None)
    def disguise(self, request: Request, pk: str) -> Response:
        """Build the paper's simple and complex sets from this one."""
        source = self.get_object()
        fields = valid(serializers.BuildSerializer, request)
        made = datasets.build_disguised(actor(request), source, **fields)
        return Response(self.get_serializer(made, many=True).data, 202)

    @extend_schema(request=None, responses={200: serializers.ImageSerializer, 204: None})
    @action(["post"], detail=True)
    def annotate(self, request: Request, pk: str) -> Response:
        """Take the least confident unconfirmed image that no other annotator has open."""
        unconfirmed = turns.queue(self.get_object()).exclude(labels=LabelStatus.CONFIRMED)
        image = turns.take_first(actor(request), unconfirmed)
        return Response(serializers.ImageSerializer(image).data) if image else Response(status=204)

    @file_schema("application/zip")
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """Download the photos with COCO keypoints."""
        return responses.coco(actor(request), self.get_object())

    def perform_destroy(self, instance: Dataset) -> None:
        """Delete the data set and its images."""
        datasets.delete(actor(self.request), instance)


class ImageViewSet(mixins.UpdateModelMixin, TrainerViewSet):
    """The images of data sets. Their tags and points can be changed."""

    queryset = DatasetImage.objects.none()  # tells the router and the schema the model
    serializer_class = serializers.ImageSerializer
    filterset_class = ImageFilter

    def get_queryset(self) -> QuerySet[DatasetImage]:
        """Select the images whose subjects agree to training at this moment."""
        return DatasetImage.objects.permitted()

    def perform_update(self, serializer: Any) -> None:
        """Set the image's tags."""
        image = DatasetImage.objects.filter(pk=serializer.instance.pk)
        annotating.tag(actor(self.request), image, **serializer.validated_data)
        serializer.instance.refresh_from_db()

    def perform_destroy(self, instance: DatasetImage) -> None:
        """Remove the image from its data set."""
        datasets.delete(actor(self.request), instance)

    @extend_schema(request=editor.PointsSerializer)
    @action(["post"], detail=True)
    def points(self, request: Request, pk: str) -> Response:
        """Save the keypoints, which confirms them unless `confirmed` is false."""
        image = self.get_object()
        placed = editor.submitted(request.data, image.width, image.height)
        saved = annotating.save_points(actor(request), image, placed)
        return Response(self.get_serializer(saved).data)

    @extend_schema(request=editor.RevisionSerializer)
    @action(["post"], detail=True)
    def reset(self, request: Request, pk: str) -> Response:
        """Go back to the keypoints that the image came with: the model's, or its file's."""
        fields = valid(editor.RevisionSerializer, request)
        saved = annotating.reset(actor(request), self.get_object(), **fields)
        return Response(self.get_serializer(saved).data)

    @file_schema("image/*")
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        """Download the photo."""
        return responses.image(self.get_object())
