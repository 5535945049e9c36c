"""Files that both the pages and the API hand out."""

import tempfile

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.text import slugify

from accounts.models import User
from dfi_web.common import storage
from dfi_web.common.pages import download
from identification.models import ModelVersion
from training.engine.reporting.tables import ResultTable
from training.models import Dataset, DatasetImage, OnnxExport
from training.services import datasets


def image(row: DatasetImage) -> FileResponse:
    """Send the photo of a data set's image."""
    return storage.respond(row.stored, "image/png" if row.is_png else "image/jpeg")


def coco(user: User, dataset: Dataset) -> FileResponse:
    """Send a data set as a zip of its photos with COCO keypoints."""
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
    datasets.export_coco(user, dataset, file)
    file.seek(0)
    return FileResponse(
        file, as_attachment=True, filename=f"{slugify(dataset.name) or 'dataset'}.zip"
    )


def chart(svg: bytes) -> HttpResponse:
    """Send a chart, which may use its own style sheet and do nothing else."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return HttpResponse(svg, "image/svg+xml", headers={"Content-Security-Policy": policy})


def table(among: list[ResultTable], key: str) -> HttpResponse:
    """Send the table with this key as CSV."""
    for candidate in among:
        if candidate.key == key:
            return download(candidate.csv(), f"{key}.csv", "text/csv")
    raise Http404


def weights(model: ModelVersion) -> FileResponse:
    """Send a model's safetensors file."""
    return storage.respond(
        model.file, "application/octet-stream", f"{slugify(model.name) or 'model'}.safetensors"
    )


def onnx(model: ModelVersion) -> FileResponse:
    """Send a model's ONNX export, once it has been made."""
    file = get_object_or_404(OnnxExport, model=model).file
    return storage.respond(
        file, "application/octet-stream", f"{slugify(model.name) or 'model'}.onnx"
    )
