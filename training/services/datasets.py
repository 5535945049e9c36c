"""Making, splitting, annotating and exporting data sets."""

import json
import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import Action, Role, User
from dfi.keypoints.points import Array
from dfi_web.common import storage
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification.models import NamedGallery, Photo, Subject
from identification.models.keypoints import keypoint_fields
from identification.services.uploads import Upload, stored_pixels
from training.engine.data import samples
from training.engine.data.formats import coco, folder
from training.engine.data.formats.labels import TAGS, Label
from training.engine.data.scenes import BACKGROUNDS
from training.models import Dataset, DatasetImage, LabelStatus, Split

DEFAULT_SHARES = {"train": 70, "validation": 15, "test": 15}


@transaction.atomic
def import_from(
    user: User,
    source: Upload | Path,
    name: str = "",
    licence: str = "",
    folders_are_people: bool = False,
    *,
    dispatch: bool = True,
) -> Dataset:
    """From a zip, or from a folder or an annotation file on the server."""
    user.require(Role.TRAINER)
    local = isinstance(source, Path)
    name = name or Path(source.resolve().name if local else source.name).stem
    dataset = Dataset.objects.create(name=name[:200], licence=licence)
    dataset.job = jobs.start(
        user,
        "training.import",
        Queue.BATCH,
        dispatch=dispatch,
        dataset=dataset.pk,
        folder=str(source.resolve()) if local else "",
        folders_are_people=folders_are_people,
    )
    dataset.save()
    if not isinstance(source, Path):
        jobs.attach(dataset.job, source)
    return dataset


@transaction.atomic
def from_gallery(user: User, name: str, gallery: NamedGallery | None = None) -> Dataset:
    """Of those subjects alone whose consent covers training."""
    user.require(Role.TRAINER)
    willing = Subject.objects.consenting().filter(may_train=True)
    photos = Photo.objects.filter(
        subject__in=willing.filter(galleries=gallery) if gallery else willing
    )
    if not photos.exists():
        raise ValidationError("None of these subjects has agreed to their photos training models.")
    dataset = Dataset.objects.create(
        name=name, licence="Photos of enrolled subjects who agreed to training."
    )
    DatasetImage.objects.bulk_create(
        DatasetImage(
            dataset=dataset,
            photo=photo,
            name=f"photo-{photo.pk}.jpg",
            person=f"subject {photo.subject_id}",
            group=f"subject {photo.subject_id}",
            labels=LabelStatus.CONFIRMED if photo.corrected else LabelStatus.MODEL,
            **{
                field: getattr(photo, field)
                for field in ("width", "height", "points", "hidden", "disguise")
            },
        )
        for photo in photos
    )
    assign_splits(dataset.images.all(), DEFAULT_SHARES, 0)
    audit.record(user, Action.EXPORTED, f"{photos.count()} photos to data set {dataset.pk}")
    return dataset


@transaction.atomic
def build_disguised(
    user: User, source: Dataset, size: int = 2000, seed: int = 0, *, dispatch: bool = True
) -> list[Dataset]:
    """The paper's two sets, as nearly as they can be made from these photos."""
    user.require(Role.TRAINER)
    present = set(
        DatasetImage.objects.filter(dataset=source)
        .permitted()
        .labelled()
        .values_list("split", flat=True)
    )
    if missing := [split for split in Split.values if split not in present]:
        raise ValidationError(
            f"{source} has no annotated image in its {missing[0]} split. Split it again first."
        )
    made = []
    for background in BACKGROUNDS:
        dataset = Dataset.objects.create(
            name=f"{source.name[:150]}, synthetic disguises, {background}", licence=source.licence
        )
        dataset.job = jobs.start(
            user,
            "training.build",
            Queue.BATCH,
            dispatch=dispatch,
            dataset=dataset.pk,
            source=source.pk,
            background=background,
            size=size,
            seed=seed,
        )
        dataset.save()
        made.append(dataset)
    return made


@transaction.atomic
def resplit(user: User, dataset: Dataset, validation: int, test: int, seed: int) -> None:
    user.require(Role.TRAINER)
    if validation + test > 100:
        raise ValidationError("Validation and test together can be at most 100%.")
    assign_splits(
        dataset.images.all(),
        {"train": 100 - validation - test, "validation": validation, "test": test},
        seed,
    )


def assign_splits(images: QuerySet[DatasetImage], shares: Mapping[str, int], seed: int) -> None:
    """A person stays in one split, and one with any unconfirmed points stays out of test."""
    rows = list(images.only("group", "labels", "file"))
    doubtful = {row.group for row in rows if row.labels != LabelStatus.CONFIRMED}
    untested = {name: share for name, share in shares.items() if share and name != Split.TEST}
    for chosen, among in (
        ([row for row in rows if row.group not in doubtful], shares),
        ([row for row in rows if row.group in doubtful], untested or {"": 1}),
    ):
        names = samples.split([row.group for row in chosen], among, seed)
        for row, name in zip(chosen, names, strict=True):
            row.split = name
    DatasetImage.objects.bulk_update(rows, ["split"], batch_size=200)


def save_points(user: User, image: DatasetImage, points: Array, hidden: Array) -> None:
    """Saving is confirming: a person has looked at these points."""
    user.require(Role.TRAINER)
    if not image.points or not np.allclose(points, image.point_array, equal_nan=True):
        image.landmarks = []
    image.points, image.hidden = keypoint_fields(points, hidden).values()
    image.labels = LabelStatus.CONFIRMED
    image.save(update_fields=["points", "hidden", "landmarks", "labels"])


@transaction.atomic
def tag(user: User, images: QuerySet[DatasetImage], **tags: str) -> None:
    """Set `person`, `disguise` or `background`. An image follows its person to their split."""
    user.require(Role.TRAINER)
    person = tags.pop("person", None)
    for image in images.exclude(person=person) if person is not None else []:
        image.person, image.group = person or "", folder.group(person or "", image.name)
        if (
            other := image.dataset.images.filter(group=image.group)
            .exclude(split="")
            .exclude(pk=image.pk)
            .first()
        ):
            image.split = (
                ""
                if other.split == Split.TEST and image.labels != LabelStatus.CONFIRMED
                else other.split
            )
        image.save(update_fields=["person", "group", "split"])
    if tags:
        images.update(**tags)


def to_annotate(dataset: Dataset) -> QuerySet[DatasetImage]:
    """Least confident first. Confirming an image does not move it, so next and previous hold."""
    return DatasetImage.objects.filter(dataset=dataset).order_by("-uncertainty", "pk")


def delete(user: User, row: Dataset | DatasetImage) -> None:
    user.require(Role.TRAINER)
    if isinstance(row, Dataset) and row.job and row.job.is_open:
        raise ValidationError("Cancel the import first.")
    row.delete()


def export_coco(user: User, dataset: Dataset, file: IO[bytes]) -> None:
    """A zip of the photos and keypoints.json, which imports again unchanged."""
    user.require(Role.TRAINER)
    faces, written = [], set()
    with zipfile.ZipFile(file, "w") as archive:
        for image in DatasetImage.objects.filter(dataset=dataset).permitted().iterator():
            name = (
                image.name
                if image.name.lower().endswith((".jpg", ".jpeg", ".png"))
                else f"{image.name}.jpg"
            )
            if name not in written:
                archive.writestr(name, storage.read(image.stored))
                written.add(name)
            label = Label(
                name, hidden=image.hidden_array, **{tag: getattr(image, tag) for tag in TAGS}
            )
            label.points = image.point_array if image.points else None
            label.landmarks = np.array(image.landmarks) if image.landmarks else None
            label.model_labelled = image.labels == LabelStatus.MODEL
            faces.append((label, image.width, image.height))
        archive.writestr("keypoints.json", json.dumps(coco.document(faces)))
    audit.record(user, Action.EXPORTED, f"data set {dataset.pk}")


def as_sample(image: DatasetImage) -> samples.Sample:
    landmarks = np.array(image.landmarks) if image.landmarks else None
    read = partial(stored_pixels, image.stored)
    tags = image.group, image.disguise, image.background
    return samples.Sample(image.name, read, image.point_array, image.hidden_array, landmarks, *tags)
