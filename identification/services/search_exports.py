"""Searches' results as files. Each export enters the audit trail."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from itertools import chain

from django.db.models import QuerySet

from accounts import audit
from accounts.models import Action, User
from dfi.keypoints import drawing
from dfi.media import images
from identification.files import tables
from identification.models import Search
from identification.services.searches import with_results
from identification.services.uploads import stored_pixels


@dataclass(frozen=True, kw_only=True)
class _ResultRow:
    """A line of the results' CSV. Its fields are the columns, in order."""

    file: str
    face: int | None = None
    decision: str = ""
    subject: str = ""
    best_candidate: str = ""
    score: float | None = None
    tau: float | None = None
    verdict: str = ""
    method: str
    note: str
    external_id: str = ""
    best_candidate_external_id: str = ""


def results_csv(user: User, searches: QuerySet[Search]) -> str:
    """Write results as CSV, a row a face. `subject` is filled for a match alone."""
    audit.record(user, Action.EXPORTED, f"results of {searches.count()} searches")
    header = [field.name for field in fields(_ResultRow)]
    in_order = with_results(searches).order_by("pk").iterator(500)
    rows = (astuple(row) for search in in_order for row in _result_rows(search))
    return tables.write(chain([header], rows))


def _result_rows(search: Search) -> Iterator[_ResultRow]:
    faces = search.faces.all()
    if not faces:
        yield _ResultRow(file=search.file, method=search.method, note=search.problem)
    for number, face in enumerate(faces, 1):
        best = face.best
        yield _ResultRow(
            file=search.file,
            face=number,
            decision=face.decision,
            subject=face.matched.subject.name if face.matched else "",
            best_candidate=best.subject.name if best else "",
            score=round(best.score, 4) if best else None,
            tau=round(best.tau, 4) if best else None,
            verdict=best.verdict if best else "",
            method=search.method,
            note=face.reason,
            external_id=face.matched.subject.external_id if face.matched else "",
            best_candidate_external_id=best.subject.external_id if best else "",
        )


def overlay_jpeg(user: User, search: Search) -> bytes:
    """Draw each face's keypoints and star-net on a search's probe."""
    pixels = stored_pixels(search.image)
    scale = pixels.shape[1] / search.width
    faces = [
        ((face.point_array + 0.5) * scale - 0.5, face.hidden_array) for face in search.faces.all()
    ]
    audit.record(user, Action.EXPORTED, f"overlay of search {search.pk}")
    return images.to_jpeg(drawing.overlay(pixels, faces))
