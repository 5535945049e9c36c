"""Making the template of a stored photo, and moving templates to and from their rows."""

from typing import Any

import numpy as np

from dfi.detection.faces import Face
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching.matcher import Template
from dfi.pipeline import Pipeline
from identification.models import Photo, StoredTemplate
from identification.models.keypoints import as_array, keypoint_fields
from identification.services.uploads import stored_pixels

_STORED_TYPE = "<f4"


def of_photo(pipeline: Pipeline, photo: Photo) -> StoredTemplate:
    """Make a stored photo's template, unsaved. No detector runs, so none can lose the face."""
    pixels = stored_pixels(photo.image)
    no_box = np.zeros(4)
    if photo.corrected:
        face = Face(no_box, photo.point_array, photo.hidden_array)
    else:
        located = pipeline.keypoint_model(pixels, [photo.crop_box])[0]
        face = Face(no_box, located.points, located.hidden)
    return as_row(face, pipeline.template(pixels, face).vectors)


def as_row(face: Face, vectors: Array | None) -> StoredTemplate:
    """Pack a face's keypoints and vectors into a row that has no photo or index yet."""
    packed = b"" if vectors is None else vectors.astype(_STORED_TYPE).tobytes()
    return StoredTemplate(vectors=packed, **keypoint_fields(face.points, face.hidden))


def from_columns(points: list[Any], hidden: list[bool], packed: bytes | memoryview) -> Template:
    """Unpack the columns of a stored template."""
    occlusion = Occlusion.of(np.array(hidden) if hidden else None)
    vectors = np.frombuffer(packed, _STORED_TYPE).reshape(len(VIEWS), -1) if packed else None
    return Template(as_array(points), occlusion, vectors)
