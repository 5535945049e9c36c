"""A folder of photos whose people are known."""

from functools import partial
from pathlib import Path

from dfi.media import images
from dfi.media.portraits import Portrait
from training.engine.data.formats import folder

PLAIN = {"", "none", "plain", "no"}


def read(root: Path) -> list[Portrait]:
    """A person is named by a CSV's `person` column, or else by the photo's folder."""
    return [
        Portrait(
            label.file,
            partial(images.read, path),
            label.person or path.parent.name,
            "" if label.disguise.lower() in PLAIN else label.disguise,
        )
        for path, label in folder.scan(root).faces
    ]


def halves(portraits: list[Portrait]) -> tuple[list[Portrait], list[Portrait]]:
    """People split alternately in name order: the first half to fit on, the second to report on."""
    first = set(sorted({portrait.person for portrait in portraits})[::2])
    return [p for p in portraits if p.person in first], [
        p for p in portraits if p.person not in first
    ]
