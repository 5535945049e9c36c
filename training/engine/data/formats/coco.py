"""COCO keypoints. Visibility is 0 for absent, 1 for hidden and 2 for visible."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from dfi.keypoints.points import COUNT, NAMES, NOSE, present
from dfi.media.images import read_bytes
from training.engine.data.formats.labels import TAGS, FormatError, Label


def read(path: Path) -> list[Label]:
    try:
        document = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise FormatError(f"Not valid JSON: {error}.") from None
    try:
        return _labels(document)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FormatError(
            "Not COCO keypoints: it needs images, annotations and categories."
        ) from error


def _canonical(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower()).replace("center", "centre")


def _labels(document: dict[str, Any]) -> list[Label]:
    images = {image["id"]: image for image in document["images"]}
    schemes = {
        category["id"]: [_canonical(name) for name in category.get("keypoints", [])]
        for category in document["categories"]
    }
    if not any(len(set(names) & set(NAMES)) > 1 for names in schemes.values()):
        raise FormatError(f"No category has our keypoint names ({NAMES[0]}, {NAMES[1]}, ...).")
    labels, annotated = [], set()
    for annotation in document["annotations"]:
        names = schemes[annotation["category_id"]]
        if not set(names) & set(NAMES):
            continue
        annotated.add(annotation["image_id"])
        label = _tagged(images[annotation["image_id"]], annotation)
        labels.append(label)
        given = annotation.get("keypoints", [])
        values = np.array(
            [value if isinstance(value, int | float) else np.nan for value in given], float
        )
        if values.shape != (3 * len(names),) or not np.isfinite(values).all():
            label.problem = f"Annotation {annotation.get('id')} lacks three numbers for each point."
            continue
        label.points = np.full((COUNT, 2), np.nan)
        for name, (x, y, visibility) in zip(names, values.reshape(-1, 3), strict=True):
            if name in NAMES and visibility > 0:
                label.points[NAMES.index(name)] = x, y
                label.hidden[NAMES.index(name)] = visibility == 1
        if "ibug_landmarks" in annotation:
            label.landmarks = np.array(annotation["ibug_landmarks"], dtype=float).reshape(68, 2)
    return labels + [_tagged(image, {}) for key, image in images.items() if key not in annotated]


def _tagged(image: dict[str, Any], annotation: dict[str, Any]) -> Label:
    label = Label(str(image["file_name"]), model_labelled=annotation.get("model_labelled") is True)
    for tag in TAGS:
        setattr(label, tag, str(annotation.get(tag) or image.get(tag) or "").replace("\0", ""))
    return label


def document(faces: Iterable[tuple[Label, int, int]]) -> dict[str, Any]:
    """A COCO file of labels, each with its photo's width and height."""
    images: dict[str, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for label, width, height in faces:
        entry = {"id": len(images) + 1, "file_name": label.file, "width": width, "height": height}
        image = images.setdefault(label.file, entry)
        tags = {tag: getattr(label, tag) for tag in TAGS if getattr(label, tag)}
        if label.points is None:
            image.update(tags)
            continue
        known = present(label.points)
        triples = [
            [float(x), float(y), 1 if hidden else 2] if there else [0, 0, 0]
            for (x, y), hidden, there in zip(label.points, label.hidden, known, strict=True)
        ]
        corner, extent = label.points[known].min(axis=0), np.ptp(label.points[known], axis=0)
        annotation = {
            "id": len(annotations) + 1,
            "image_id": image["id"],
            "category_id": 1,
            "keypoints": [value for triple in triples for value in triple],
            "num_keypoints": int(known.sum()),
            "bbox": [*corner.tolist(), *extent.tolist()],
            "area": float(extent.prod()),
            "iscrowd": 0,
            "model_labelled": label.model_labelled,
            **tags,
        }
        if label.landmarks is not None:
            annotation["ibug_landmarks"] = label.landmarks.ravel().tolist()
        annotations.append(annotation)
    skeleton = [[NOSE + 1, point + 1] for point in range(COUNT) if point != NOSE]
    category = {"id": 1, "name": "face", "keypoints": list(NAMES), "skeleton": skeleton}
    return {"images": list(images.values()), "annotations": annotations, "categories": [category]}
