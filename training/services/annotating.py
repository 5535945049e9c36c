"""Correcting and tagging the images of a data set."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import Role, User
from dfi.keypoints.points import Array
from identification.editor import ChangedMeanwhileError, Placement, refuse_stale
from training.engine.data.formats import splits, traits
from training.engine.data.formats.labels import free_tags
from training.models import DatasetImage, LabelStatus, Split
from training.models.datasets import ANNOTATION_FIELDS
from training.services import turns


def save_points(user: User, image: DatasetImage, placed: Placement) -> DatasetImage:
    """Store an image's points, and return it as stored."""
    with _changing(user, image, placed.revision) as row:
        first = row.as_it_came
        is_as_it_came = _has_points(first, placed.points)
        # Without a revision, only a Confirm that would undo another's work is known to be stale.
        by_another = row.annotator_id not in {None, user.pk}
        would_undo = by_another and is_as_it_came and not _has_points(row, placed.points)
        if would_undo and not placed.revision:
            raise ChangedMeanwhileError
        row.set_keypoints(placed.points, placed.hidden)
        row.landmarks = first.landmarks if is_as_it_came else []
        row.labels = LabelStatus.CONFIRMED if placed.confirmed else LabelStatus.MODEL
    return row


def reset(user: User, image: DatasetImage, revision: str = "") -> DatasetImage:
    """Give an image the points and the status that it came with: the model's, or its file's."""
    with _changing(user, image, revision) as row:
        for name in ANNOTATION_FIELDS:
            setattr(row, name, row.original[name])
    return row


@contextmanager
def _changing(user: User, image: DatasetImage, revision: str) -> Iterator[DatasetImage]:
    """Lock an image's row for a change to its points, and save that unless it is stale."""
    user.require(Role.TRAINER)
    with transaction.atomic():
        row = get_object_or_404(DatasetImage.objects.select_for_update(), pk=image.pk)
        before, was_confirmed = row.revision, row.is_confirmed
        row.original = row.original or {name: getattr(row, name) for name in ANNOTATION_FIELDS}
        yield row
        refuse_stale(revision, before, row.revision)
        if row.revision != before:
            if row.is_confirmed != was_confirmed:
                # An image is without a split only while it waits to enter test.
                row.move_to(row.split or _split_of_group(row) or Split.TEST)
            row.annotator = user
            row.save(update_fields=[*ANNOTATION_FIELDS, "original", "split", "annotator"])
    turns.hold(user, row)


def _has_points(image: DatasetImage, points: Array) -> bool:
    """Tell whether these are an image's points, to the two decimals that the API gives."""
    if not image.points:
        return False
    return np.allclose(points, image.point_array, rtol=0, atol=0.01, equal_nan=True)


def storable_tags(given: Mapping[str, object]) -> dict[str, str]:
    """Tidy free tags, and refuse them if one names a personal trait."""
    tags = free_tags(given)
    if refused := traits.named_by(tags):
        raise ValidationError({"tags": traits.refusal(refused)})
    return tags


@transaction.atomic
def tag(user: User, images: QuerySet[DatasetImage], **tags: Any) -> None:
    """Set `person`, `disguise`, `background`, `role` or the free `tags` of images.

    An image follows its person to their split.
    """
    user.require(Role.TRAINER)
    if "tags" in tags:
        tags["tags"] = storable_tags(tags["tags"])
    if "person" in tags:
        person = tags.pop("person")
        for image in images.exclude(person=person):
            _name_person(image, person)
    if tags:
        images.update(**tags)


def _name_person(image: DatasetImage, person: str) -> None:
    """Name an image's person. Its unnamed copies go wherever it goes."""
    source = splits.copied_from(image.name)
    unnamed = image.dataset.images.filter(group=image.group, person="").exclude(pk=image.pk)
    copies = [one for one in unnamed if source and splits.copied_from(one.name) == source]
    image.person = person
    image.group = splits.group(person, image.name)
    split = _split_of_group(image) or image.split
    for row in (image, *copies):
        row.group = image.group
        row.move_to(split or row.split)
        row.save(update_fields=["person", "group", "split"])


def _split_of_group(image: DatasetImage) -> str:
    """Return the split of the other images in this one's group, or nothing."""
    others = image.dataset.images.filter(group=image.group).exclude(pk=image.pk)
    return others.exclude(split="").values_list("split", flat=True).first() or ""
