"""A gallery of enrolled people in memory."""

import threading
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from dfi import api, probes
from dfi.detection.faces import NO_FACE
from dfi.errors import ImageError, InputError
from dfi.keypoints.points import Array
from dfi.matching import gallery_files
from dfi.matching.decisions import Method
from dfi.matching.gallery_files import Entry
from dfi.matching.matcher import Matcher
from dfi.media import folders, images
from dfi.media.images import PhotoLike
from dfi.pipeline import Pipeline
from dfi.probes import Probe
from dfi.recognition.templates import WHOLE, Template
from dfi.results import PerFace, Result
from dfi.runtime import parallel
from dfi.runtime.progress import Progress, quiet


class Gallery:
    """People who agreed to be recognised, each with the templates of their photos.

    It keeps no photo, and stores nothing unless it is saved. Threads may share one.
    """

    def __init__(
        self, *, pipeline: Pipeline | None = None, method: Method | str = Method.APPEARANCE
    ) -> None:
        if method not in list(Method):
            raise InputError(f"The method must be {' or '.join(Method)}.")
        self.pipeline = pipeline or api.default_pipeline()
        self.method = self.pipeline.usable(Method(method))
        self.skipped: dict[Path, str] = {}  # the files that `from_folder` left out, and why
        self._entries: dict[str, list[Entry]] = {}
        self._matcher: Matcher[str] = Matcher(self.pipeline.calibration)
        self._lock = threading.Lock()

    @classmethod
    def from_folder(
        cls,
        folder: str | PathLike[str],
        *,
        pipeline: Pipeline | None = None,
        method: Method | str = Method.APPEARANCE,
        progress: Progress = quiet,
    ) -> Self:
        """Enrol a folder that holds a folder for each person, or one photo named after each."""
        root = Path(folder)
        people = folders.people(root) if root.is_dir() else {}
        subjects = {path: subject for subject, paths in people.items() for path in paths}
        if not subjects:
            raise InputError(
                f"{root} must be a folder that holds a folder of photos for each person, "
                "or one photo named after each."
            )
        gallery = cls(pipeline=pipeline, method=method)
        entries = []
        for done, (path, template) in enumerate(parallel.each(gallery._template, subjects)):
            progress(done / len(subjects), "Gallery")
            if isinstance(template, ImageError):
                gallery.skipped[path] = str(template)
            else:
                entries.append((subjects[path], path.name, template))
        if not entries:
            raise InputError(f"No photo in {root} shows a face.")
        gallery._extend(entries)
        return gallery

    @classmethod
    def load(cls, path: str | PathLike[str], *, pipeline: Pipeline | None = None) -> Self:
        """Open a gallery that `save` wrote. It needs the recogniser that it was made with."""
        recogniser, entries = gallery_files.read(Path(path))
        method = Method.APPEARANCE if recogniser else Method.STAR_NET
        gallery = cls(pipeline=pipeline, method=method)
        if recogniser and recogniser != gallery.pipeline.require_recogniser().spec.identity:
            raise InputError(f"{path} was made with another recogniser. Enrol its photos again.")
        gallery._extend(entries)
        return gallery

    def save(self, path: str | PathLike[str]) -> None:
        """Write the names and templates to one file, which only its owner can read."""
        by_appearance = self.method == Method.APPEARANCE
        recogniser = self.pipeline.require_recogniser().spec.identity if by_appearance else ""
        with self._lock:
            entries = [entry for own in self._entries.values() for entry in own]
        gallery_files.write(Path(path), recogniser, entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, subject: object) -> bool:
        return subject in self._entries

    def __repr__(self) -> str:
        return f"<Gallery of {len(self)} subjects>"

    @property
    def subjects(self) -> list[str]:
        """List the enrolled subjects, in the order of enrolment."""
        return list(self._entries)

    def add(self, subject: str, photo: PhotoLike) -> None:
        """Enrol a photo's main face. A subject who is enrolled already gets another photo."""
        if not isinstance(subject, str) or not subject.strip():
            raise InputError("A subject's name or id must be a string that is not empty.")
        name = Path(photo).name if isinstance(photo, str | PathLike) else ""
        self._extend([(subject, name, self._template(photo))])

    def remove(self, subject: str) -> None:
        """Forget a subject and their templates."""
        with self._lock:
            self._require(subject)
            del self._entries[subject]
            self._matcher.remove(subject)

    def templates(self, subject: str) -> Array:
        """Return a row for each of a subject's photos, as `dfi.template` gives it."""
        self._require(subject)
        made = [template.vectors for _, _, template in self._entries[subject]]
        return np.array([vectors[WHOLE] for vectors in made if vectors is not None])

    def identify(self, photo: PhotoLike, top: int = 5) -> PerFace[Result[str]]:
        """Search for each face of a photo or a video, and list its `top` best subjects."""
        return self.search(probes.of_photo(self.pipeline, photo), top)

    def search(self, probe: Probe, top: int = 5) -> PerFace[Result[str]]:
        """Search for each face of a probe that has been read."""
        if top < 1:
            raise InputError("top must be 1 or more.")
        return api.search(self.pipeline, probe, self._matcher, self.method, top)

    def verify(self, subject: str, photo: PhotoLike) -> Result[str]:
        """Check whether a photo's main face is this subject's. Nobody else is looked at."""
        self._require(subject)
        probe = probes.of_photo(self.pipeline, photo)
        if not probe.tracks:
            raise ImageError(NO_FACE)
        (template,) = self.pipeline.templates(probe.tracks[:1], self.method)
        judgement = self._matcher.verify(template, subject)
        return Result.of(probe.faces()[0], judgement, self.method)

    def _require(self, subject: str) -> None:
        if subject not in self._entries:
            raise InputError(f"{subject!r} is not in the gallery.")

    def _template(self, photo: PhotoLike) -> Template:
        template = self.pipeline.main_template(images.as_pixels(photo), self.method)
        if template is None:
            raise ImageError(NO_FACE)
        return template

    def _extend(self, entries: Sequence[Entry]) -> None:
        with self._lock:
            for entry in entries:
                subject, _, _ = entry
                self._entries.setdefault(subject, []).append(entry)
            self._matcher.extend(entries)
