"""Telling the audit trail and the webhooks who a face is taken to be."""

from typing import Any

from accounts import audit
from accounts.models import Action, User
from identification.models import Delivery, ProbeFace, Search, Webhook

SEARCH_FINISHED = "search.finished"
FACE_REVIEWED = "face.reviewed"


def search_finished(search: Search) -> None:
    """Announce a search's outcomes. Call it in the transaction that stores them."""
    _announce(
        SEARCH_FINISHED, search.user, search, list(search.faces.prefetch_related("candidates"))
    )


def face_reviewed(user: User, face: ProbeFace) -> None:
    """Announce a face's outcome, in the transaction that changes its verdicts."""
    _announce(FACE_REVIEWED, user, face.search, [face])


def _announce(event: str, user: User | None, search: Search, faces: list[ProbeFace]) -> None:
    for face in faces:
        audit.record(user, Action.OUTCOME, _audit_line(event, face))
    stated = [_stated(face) for face in faces]
    for webhook in Webhook.objects.all():
        Delivery.objects.create(webhook=webhook, search=search, event=event, faces=stated)


def _audit_line(event: str, face: ProbeFace) -> str:
    step = "reviewed" if event == FACE_REVIEWED else "found"
    line = f"search {face.search_id}, face {face.pk} {step}: {face.outcome_label.lower()}"
    if face.named:
        line += f", subject {face.named.subject_id}"
    if rejected := [one for one in face.candidates.all() if one.verdict and not one.is_named]:
        line += "; not " + ", ".join(f"subject {one.subject_id}" for one in rejected)
    return line


def _stated(face: ProbeFace) -> dict[str, Any]:
    return {
        "id": face.pk,
        "decision": face.decision,
        "outcome": face.outcome,
        "subject_id": face.named.subject_id if face.named else None,
        "score": round(face.named.score, 4) if face.named else None,
        "reviewer": face.reviewer,
        "revision": face.revision,
    }
