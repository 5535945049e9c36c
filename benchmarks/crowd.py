"""Many subjects with random templates, written straight into the site's database."""

from datetime import date

import numpy as np
from django.db import transaction

from dfi.keypoints.occlusion import Occlusion
from dfi.recognition.templates import Template, unit
from identification import serving
from identification.models import Photo, StoredTemplate, Subject


@transaction.atomic
def add(count: int) -> None:
    """Add subjects who share the picture and the points of a photo that is enrolled already."""
    example = Photo.objects.all()[0]
    index = serving.current().index
    rng = np.random.default_rng(0)
    keypoints = {"points": example.points, "hidden": [False] * len(example.points)}

    def random_template() -> bytes:
        vectors = unit(rng.normal(size=(2, 128)))
        return Template(example.point_array, Occlusion.NONE, vectors).pack()

    for start in range(0, count, 5000):
        subjects = Subject.objects.bulk_create(
            Subject(name=f"Synthetic {n}", key=f"synthetic {n}", consent_given=date.today())
            for n in range(start, min(count, start + 5000))
        )
        photos = Photo.objects.bulk_create(
            Photo(subject=subject, image=example.image.name, width=99, height=99, **keypoints)
            for subject in subjects
        )
        StoredTemplate.objects.bulk_create(
            StoredTemplate(photo=photo, index=index, vectors=random_template(), **keypoints)
            for photo in photos
        )
