"""Filling data sets. Both jobs store as they go, and resume after the last image stored."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile

from dfi.errors import ImageError
from dfi.media import images
from dfi.pipeline import Pipeline
from dfi.runtime import parallel
from dfi_web.jobs.runner import Claim
from identification.models.keypoints import keypoint_fields
from identification.serving import pipelines
from identification.work.importing import source_folder
from training.engine.data import scenes
from training.engine.data.formats import folder
from training.engine.data.formats.labels import Label
from training.models import Dataset, DatasetImage, LabelStatus, Split
from training.services import datasets

_AT_ONCE = 40
_SPLITS = {
    "val": "validation",
    "valid": "validation",
    "training": "train",
    **{name: name for name in Split.values},
}


def _store(claim: Claim, rows: Iterable[DatasetImage]) -> None:
    rows = iter(rows)
    while batch := list(itertools.islice(rows, _AT_ONCE)):
        with claim.writing():
            DatasetImage.objects.bulk_create(batch)


def import_folder(claim: Claim, dataset: Dataset, path: str, folders_are_people: bool) -> None:
    with source_folder(claim, path) as source:
        contents = folder.scan(source)
        stored = Counter(dataset.images.values_list("name", flat=True))
        todo = []
        for photo, label in contents.faces:
            label.file = label.file.encode(errors="replace").decode()[:500]
            if folders_are_people and not label.person:
                label.person = PurePosixPath(label.file).parent.name
            stored[label.file] -= 1
            if stored[label.file] < 0:
                todo.append((photo, label))
        pipeline = (
            pipelines.in_service() if any(label.points is None for _, label in todo) else None
        )

        def rows() -> Iterable[DatasetImage]:
            for done, ((_, label), row) in enumerate(
                parallel.each(lambda face: _image(dataset, *face, pipeline), todo)
            ):
                claim.report(done / len(todo), f"Image {done + 1:,} of {len(todo):,}")
                if isinstance(row, ImageError):
                    contents.skipped.append((label.file, str(row)))
                else:
                    yield row

        _store(claim, rows())
    with claim.writing():
        Dataset.objects.filter(pk=dataset.pk).update(skipped=sorted(contents.skipped))
        _complete_splits(dataset)
    if not dataset.images.exists():
        raise ValidationError("No photos were found.")


def _image(dataset: Dataset, path: Path, label: Label, pipeline: Pipeline | None) -> DatasetImage:
    data, pixels = folder.load(path, label)
    row = DatasetImage(
        dataset=dataset,
        name=label.file,
        width=pixels.shape[1],
        height=pixels.shape[0],
        person=label.person[:200],
        disguise=label.disguise[:100],
        background=label.background[:100],
        group=folder.group(label.person, label.file)[:600],
        labels=LabelStatus.MODEL if label.model_labelled else LabelStatus.CONFIRMED,
        landmarks=[] if label.landmarks is None else label.landmarks.tolist(),
    )
    row.file = ContentFile(images.without_metadata(data, pixels, png=row.is_png), "image")
    if label.points is not None:
        row.points, row.hidden = keypoint_fields(label.points, label.hidden).values()
    elif pipeline and (faces := pipeline.faces(pixels)):
        row.points, row.hidden = keypoint_fields(faces[0].points, faces[0].hidden).values()
        row.labels, row.uncertainty = LabelStatus.MODEL, faces[0].uncertainty
    else:
        row.labels, row.uncertainty = LabelStatus.NONE, 1
    row.split = _SPLITS.get(label.split.lower(), "")
    if row.split == Split.TEST and row.labels != LabelStatus.CONFIRMED:
        row.split = ""
    return row


def _complete_splits(dataset: Dataset) -> None:
    """Splits that came with the files are kept, and a person's other images follow them."""
    given = dataset.images.exclude(split="")
    for split in Split.values:
        followers = DatasetImage.objects.filter(
            dataset=dataset, split="", group__in=given.filter(split=split).values("group")
        )
        (followers.confirmed() if split == Split.TEST else followers).update(split=split)
    datasets.assign_splits(
        dataset.images.exclude(group__in=given.values("group")), datasets.DEFAULT_SHARES, 0
    )


def build(
    claim: Claim, dataset: Dataset, source: int, background: str, size: int, seed: int
) -> None:
    originals = DatasetImage.objects.filter(dataset=source).permitted().labelled().in_bulk()
    # A scene keeps its source's name, so that name is made the row's key.
    sources = {
        split: [
            replace(datasets.as_sample(row), name=str(pk))
            for pk, row in originals.items()
            if row.split == split
        ]
        for split in Split.values
    }
    stored = dataset.images.count()

    def rows() -> Iterable[DatasetImage]:
        for number, (split, scene) in enumerate(scenes.build(sources, background, size, seed)):
            claim.report(number / size, f"Image {number + 1:,} of {size:,}")
            original = originals[int(scene.name)]
            if number >= stored:
                yield DatasetImage(
                    dataset=dataset,
                    name=f"{number + 1:05}.jpg",
                    file=ContentFile(images.to_jpeg(scene.read()), "image"),
                    width=scenes.SIDE,
                    height=scenes.SIDE,
                    split=split,
                    disguise=scene.disguise,
                    background=background,
                    landmarks=[] if scene.landmarks is None else scene.landmarks.tolist(),
                    **{
                        field: getattr(original, field)
                        for field in ("photo", "person", "group", "labels")
                    },
                    **keypoint_fields(scene.points, scene.hidden),
                )

    _store(claim, rows())
