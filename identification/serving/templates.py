"""Making the template of a stored photo, and moving templates to and from their rows."""

from typing import Any

import numpy as np

from dfi import Pipeline
from dfi.detection.faces import Face, Track
from dfi.keypoints.occlusion import Occlusion
from dfi.recognition.templates import Template
from identification.models import Photo, StoredTemplate
from identification.models.keypoints import as_array, keypoint_fields
from identification.services.uploads import stored_pixels


def of_photo(pipeline: Pipeline, photo: Photo) -> StoredTemplate:
    """Make a stored photo's template, unsaved. No detector runs, so none can lose the face."""
    pixels = stored_pixels(photo.image)
    no_box = np.zeros(4)
    if photo.corrected:
        face = Face(no_box, photo.point_array, photo.hidden_array)
    else:
        located = pipeline.keypoint_model(pixels, [photo.crop_box])[0]
        face = Face(no_box, located.points, located.hidden)
    (template,) = pipeline.templates([Track.of(pixels, face)])
    return as_row(face, template)


def as_row(face: Face, template: Template) -> StoredTemplate:
    """Pack a face's keypoints and template into a row that has no photo or index yet."""
    return StoredTemplate(vectors=template.pack(), **keypoint_fields(face.points, face.hidden))


def from_columns(points: list[Any], hidden: list[bool], packed: bytes | memoryview) -> Template:
    """Unpack the columns of a stored template."""
    occlusion = Occlusion.of(np.array(hidden) if hidden else None)
    return Template.unpack(as_array(points), occlusion, packed)
