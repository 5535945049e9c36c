"""A folder of photos whose people are known."""

from functools import partial
from pathlib import Path

from dfi.media import images
from dfi.media.portraits import Portrait
from training.engine.data.formats import folder

PLAIN = {"", "none", "plain", "no"}


def read(root: Path) -> list[Portrait]:
    """List a folder's photos. A CSV's `person` column names each person, or else their folder."""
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
    """Split people alternately in name order: a half to fit on, and a half to report on."""
    people = sorted({portrait.person for portrait in portraits})
    fitted_on = set(people[::2])
    first = [portrait for portrait in portraits if portrait.person in fitted_on]
    second = [portrait for portrait in portraits if portrait.person not in fitted_on]
    return first, second
