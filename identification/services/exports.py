"""What leaves the site as a file. Each export enters the audit trail."""

import io
import json
import zipfile
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import Action, Role, User
from dfi.keypoints import drawing
from dfi.media import images
from dfi_web.common import storage
from identification.files import tables
from identification.models import Search, Subject, Verdict
from identification.services.searches import with_results
from identification.services.uploads import stored_pixels

_COLUMNS = (
    "file",
    "face",
    "decision",
    "subject",
    "best_candidate",
    "score",
    "tau",
    "verdict",
    "method",
    "note",
)


def results_csv(user: User, searches: QuerySet[Search]) -> str:
    """A row a face. `subject` is filled for a match alone."""

    def rows() -> Iterator[list[object]]:
        yield list(_COLUMNS)
        for search in with_results(searches).order_by("pk").iterator(500):
            if not search.faces.all():
                yield [search.file, *[""] * 7, search.method, search.problem]
            for number, face in enumerate(search.faces.all(), 1):
                best = next(iter(face.candidates.all()), None)
                ranked = (
                    [best.subject.name, round(best.score, 4), round(best.tau, 4), best.verdict]
                    if best
                    else [""] * 4
                )
                named = face.matched.subject.name if face.matched else ""
                yield [
                    search.file,
                    number,
                    face.decision,
                    named,
                    *ranked,
                    search.method,
                    face.reason,
                ]

    audit.record(user, Action.EXPORTED, f"results of {searches.count()} searches")
    return tables.write(rows())


def overlay_jpeg(user: User, search: Search) -> bytes:
    pixels = stored_pixels(search.image)
    scale = pixels.shape[1] / search.width
    faces = [
        ((face.point_array + 0.5) * scale - 0.5, face.hidden_array) for face in search.faces.all()
    ]
    audit.record(user, Action.EXPORTED, f"overlay of search {search.pk}")
    return images.to_jpeg(drawing.overlay(pixels, faces))


def subject_zip(user: User, subject: Subject) -> bytes:
    """All that is held on one person. Probes are listed, not included: others may be in them."""
    user.require(Role.OPERATOR)
    fields = ("name", "notes", "created", "may_train")
    consent = ("purpose", "given", "recorded_by", "ends")
    named = Q(rank=1, face__decision="match") | Q(verdict=Verdict.CONFIRMED)
    record = {
        **{name: getattr(subject, name) for name in fields},
        "consent": {name: getattr(subject, f"consent_{name}") for name in consent},
        "galleries": [gallery.name for gallery in subject.galleries.all()],
        "photos": list(subject.photos.values("id", "created", "disguise", "points", "hidden")),
        "named_in_searches": [
            {"time": one.face.search.created, "score": one.score, "verdict": one.verdict}
            for one in subject.candidates.filter(named).select_related("face__search")
        ],
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(
            "subject.json", json.dumps(record, indent=2, default=str, ensure_ascii=False)
        )
        for photo in subject.photos.all():
            archive.writestr(f"photos/{photo.pk}.jpg", storage.read(photo.image))
            if template := photo.templates.first():
                archive.writestr(f"templates/{photo.pk}.float32", bytes(template.vectors))
    audit.record(user, Action.EXPORTED, f"subject {subject.pk}")
    return buffer.getvalue()
