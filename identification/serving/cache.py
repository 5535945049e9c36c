"""The models and the gallery that a worker keeps in memory."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from dfi.keypoints.model import KeypointModel
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.matching import calibration
from dfi.matching.calibration import Calibration
from dfi.matching.matcher import Matcher, Template
from dfi.pipeline import Pipeline
from dfi_web.common import storage
from identification import serving
from identification.models import Index, Photo, Revision, ServingState, Subject
from identification.models.keypoints import as_array
from identification.models.subjects import PhotoQuerySet

Value = TypeVar("Value")
logger = logging.getLogger(__name__)
lock = threading.RLock()  # held while the galleries in memory are read or changed


class Stale(Exception):
    """The model or the gallery changed under this work, which must be done again."""


def pipeline_for(index: Index) -> Pipeline:
    with storage.local_copy(index.model.file) as path:
        keypoint_model = KeypointModel(path, settings.DEVICE)
    usable = index.recogniser and index.recogniser == serving.available_recogniser()
    return Pipeline(keypoint_model, serving.models() if usable else None)


def stored_calibration(index: Index) -> Calibration | None:
    if not index.calibration:
        return None
    with storage.local_copy(index.calibration) as path:
        return calibration.read(path)


class Loaded:
    """One index in memory. Each scope (a gallery's key, or None for all) loads when first used."""

    def __init__(self, service: ServingState) -> None:
        self.index = service.index
        self.pipeline = pipeline_for(self.index)
        self.calibration = stored_calibration(self.index) or self.pipeline.supplied_calibration()
        self._scopes: dict[int | None, Matcher[int]] = {}
        self._revision, self._synced = service.revision, timezone.now()

    def gallery(self, scope: int | None = None) -> Matcher[int]:
        """As the database has it now. Hold `lock` while using it."""
        self.sync()
        if scope not in self._scopes:
            self._scopes[scope] = self._fill(Matcher(self.calibration), scope, Photo.objects.all())
        self._scopes[scope].calibration = self.calibration
        return self._scopes[scope]

    def sync(self) -> None:
        """Reload the subjects that have changed, and drop those whose consent has run out."""
        now = timezone.now()
        changed = dict(
            Revision.objects.filter(number__gt=self._revision).values_list("subject", "number")
        )
        lapsed = Subject.objects.filter(consent_ends__range=(self._synced, now)).values_list(
            "pk", flat=True
        )
        gone, reloaded = [*changed, *lapsed], list(changed)
        for scope, held in self._scopes.items():
            for subject in gone:
                held.remove(subject)
            for start in range(0, len(reloaded), 500):
                some = reloaded[start : start + 500]
                self._fill(held, scope, Photo.objects.filter(subject__in=some))
        self._revision, self._synced = max(changed.values(), default=self._revision), now

    def _fill(self, held: Matcher[int], scope: int | None, photos: PhotoQuerySet) -> Matcher[int]:
        photos = photos.consenting()
        photos = photos.filter(subject__galleries=scope) if scope else photos
        fields = (
            "templates__index",
            "templates__points",
            "templates__hidden",
            "templates__vectors",
        )
        rows = photos.order_by().values_list("subject", "pk", *fields).iterator()
        # Asked for one index, SQLite would go through all its templates to find a single photo's.
        wanted = ((row[0], row[1], _template(*row[3:])) for row in rows if row[2] == self.index.pk)
        while some := list(islice(wanted, 2000)):
            held.extend(some)
        return held

    def confirm(self) -> None:
        """Call inside the transaction that stores what this index has worked out."""
        if not _same(serving.lock().index, self.index):
            raise Stale


def _template(points: list[Any], hidden: list[bool], packed: bytes) -> Template:
    vectors = np.frombuffer(packed, "<f4").reshape(len(VIEWS), -1) if packed else None
    return Template(as_array(points), Occlusion.of(np.array(hidden) if hidden else None), vectors)


def _same(a: Index, b: Index) -> bool:
    return (a.pk, a.recogniser) == (b.pk, b.recogniser)


_loaded: Loaded | None = None


def current(*, compiled: bool = True) -> Loaded:
    global _loaded
    with lock:
        service = serving.current()
        if (
            _loaded is None
            or not _same(_loaded.index, service.index)
            or _recogniser_has_changed(_loaded)
        ):
            _loaded = None  # free the old one first
            _loaded = Loaded(service)
            if compiled:
                _loaded.pipeline.keypoint_model.compile()
        _loaded.calibration = replace(_loaded.calibration, margin=service.index.margin)
        return _loaded


def _recogniser_has_changed(loaded: Loaded) -> bool:
    """It is back, or another has been named. One that has only gone missing is kept."""
    available = serving.available_recogniser()
    wanted = available == loaded.index.recogniser
    return bool(available) and wanted != bool(loaded.pipeline.recogniser)


def until_fresh(work: Callable[[Loaded], Value]) -> Value:
    """Repeat work that stores its steps as it goes, until it ends on what is in service."""
    while True:
        try:
            return work(current())
        except Stale:
            continue


def watch() -> None:
    """Sync from a thread, since an idle worker, too, must forget an erased subject."""

    def repeat() -> None:
        while True:
            time.sleep(1)
            try:
                with lock:
                    if _loaded:
                        _loaded.sync()
            except Error as error:
                logger.warning("Could not refresh the gallery: %s", error)
                connection.close()

    threading.Thread(target=repeat, daemon=True).start()


def up() -> None:
    """Load everything before the first search asks for it."""
    try:
        with lock:
            until_fresh(Loaded.gallery)
            current().pipeline.warm()
    except Exception:  # each job will then fail with the cause, where its user can read it
        logger.exception("Could not load the models")
