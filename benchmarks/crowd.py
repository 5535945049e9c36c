"""Many subjects with random templates, written straight into the site's database."""

from datetime import date

import numpy as np
from django.db import transaction

from dfi.matching.calibration import unit
from identification import serving
from identification.models import Photo, StoredTemplate, Subject


@transaction.atomic
def add(count: int) -> None:
    """They share the picture and the points of a photo that is enrolled already."""
    model, index, rng = Photo.objects.all()[0], serving.current().index, np.random.default_rng(0)
    marks = {"points": model.points, "hidden": [False] * len(model.points)}
    for start in range(0, count, 5000):
        subjects = Subject.objects.bulk_create(
            Subject(name=f"Synthetic {n}", key=f"synthetic {n}", consent_given=date.today())
            for n in range(start, min(count, start + 5000))
        )
        photos = Photo.objects.bulk_create(
            Photo(subject=one, image=model.image.name, width=99, height=99, **marks)
            for one in subjects
        )
        vectors = unit(rng.normal(size=(len(photos), 4, 128))).astype("<f4")
        StoredTemplate.objects.bulk_create(
            StoredTemplate(photo=photo, index=index, vectors=four.tobytes(), **marks)
            for photo, four in zip(photos, vectors, strict=True)
        )
