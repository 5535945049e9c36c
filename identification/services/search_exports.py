"""Searches' results as files. Each export enters the audit trail."""

import unicodedata
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime
from itertools import chain

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi.keypoints import drawing
from dfi.media import images
from identification.files import tables
from identification.models import ProbeFace, Search, Verdict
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
    outcome: str = ""
    subject_id: int | None = None
    subject_score: float | None = None
    best_candidate_id: int | None = None
    rejected_ids: str = ""
    time: str
    search: int
    kind: str
    user: str
    reference: str
    reviewer: str = ""
    reviewed: str = ""
    review_note: str = ""


def results_csv(user: User, searches: QuerySet[Search]) -> str:
    """Write results as CSV, a row a face. `subject` is whom the face is taken to be."""
    user.require(Role.OPERATOR)
    audit.record(user, Action.EXPORTED, f"results of {searches.count()} searches")
    header = [field.name for field in fields(_ResultRow)]
    in_order = with_results(searches).order_by("pk").iterator(500)
    rows = (astuple(row) for search in in_order for row in _result_rows(search))
    return tables.write(chain([header], rows))


def _result_rows(search: Search) -> Iterator[_ResultRow]:
    row = _ResultRow(
        file=search.file,
        method=search.method,
        note=search.problem,
        time=_timestamp(search.created),
        search=search.pk,
        kind=search.kind,
        user=search.user.username if search.user else "",
        reference=search.reference,
    )
    faces = search.faces.all()
    if not faces:
        yield row
    for number, face in enumerate(faces, 1):
        yield _with_face(replace(row, face=number), face)


def _with_face(row: _ResultRow, face: ProbeFace) -> _ResultRow:
    rejected = [one.subject_id for one in face.candidates.all() if one.verdict == Verdict.REJECTED]
    row = replace(
        row,
        decision=face.decision,
        note=face.reason,
        outcome=face.outcome,
        rejected_ids=" ".join(map(str, rejected)),
        reviewer=face.reviewer,
        reviewed=_timestamp(face.reviewed) if face.reviewed else "",
        review_note=face.note,
    )
    if best := face.best:
        row = replace(
            row,
            best_candidate=best.subject.name,
            best_candidate_id=best.subject_id,
            best_candidate_external_id=best.subject.external_id,
            score=round(best.score, 4),
            tau=round(best.tau, 4),
            verdict=best.verdict,
        )
    if named := face.named:
        row = replace(
            row,
            subject=named.subject.name,
            subject_id=named.subject_id,
            external_id=named.subject.external_id,
            subject_score=round(named.score, 4),
            verdict=named.verdict,
        )
    return row


def _timestamp(moment: datetime) -> str:
    return timezone.localtime(moment).isoformat(timespec="seconds")


def overlay_jpeg(user: User, search: Search) -> bytes:
    """Draw each face's keypoints, number and name on a search's probe."""
    user.require(Role.OPERATOR)
    pixels = stored_pixels(search.image)
    picture = drawing.Picture(pixels, pixels.shape[1] / search.width)
    marks = [
        drawing.Mark(picture, face.point_array, face.hidden_array, f"{number}. {label(face)}")
        for number, face in enumerate(search.faces.all(), 1)
    ]
    audit.record(user, Action.EXPORTED, f"overlay of search {search.pk}")
    return images.to_jpeg(np.asarray(drawing.draw(marks, blank=picture)))


def label(face: ProbeFace) -> str:
    """Name a face in plain Latin letters, which are all that the overlay's font has."""
    if face.subject is None:
        return face.outcome_label
    letters = unicodedata.normalize("NFKD", str(face.subject))
    name = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return name if name.isascii() else f"Subject {face.subject.pk}"
