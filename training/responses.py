"""Files that both the pages and the API hand out."""

import tempfile

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.text import slugify

from accounts.models import User
from dfi_web.common import storage
from identification.models import ModelVersion
from training.models import Dataset, DatasetImage, OnnxExport
from training.services import datasets


def image(row: DatasetImage) -> FileResponse:
    return storage.respond(row.stored, "image/png" if row.is_png else "image/jpeg")


def coco(user: User, dataset: Dataset) -> FileResponse:
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
    datasets.export_coco(user, dataset, file)
    file.seek(0)
    return FileResponse(
        file, as_attachment=True, filename=f"{slugify(dataset.name) or 'dataset'}.zip"
    )


def chart(svg: bytes) -> HttpResponse:
    """A chart carries its own style sheet, and may do nothing else."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return HttpResponse(svg, "image/svg+xml", headers={"Content-Security-Policy": policy})


def weights(model: ModelVersion) -> FileResponse:
    return storage.respond(
        model.file, "application/octet-stream", f"{slugify(model.name) or 'model'}.safetensors"
    )


def onnx(model: ModelVersion) -> FileResponse:
    file = get_object_or_404(OnnxExport, model=model).file
    return storage.respond(
        file, "application/octet-stream", f"{slugify(model.name) or 'model'}.onnx"
    )
