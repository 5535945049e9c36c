"""Starting searches, and recording what a person made of the results."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Prefetch, QuerySet

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job
from identification.models import NamedGallery, Search, StoredCandidate, Verdict
from identification.services import uploads
from identification.services.uploads import Upload

SEARCH = "identification.search"
COMPARE = "identification.compare"


@transaction.atomic
def identify(
    user: User,
    photos: Sequence[Upload],
    gallery: NamedGallery | None = None,
    method: str = "appearance",
    top: int = 5,
    burst: bool = False,
) -> Job:
    """Start the job that searches for the faces in each photo or video.

    With `burst`, the photos are the frames of one probe.
    """
    user.require(Role.OPERATOR)
    uploads.check(photos)
    probes = [photos] if burst else [[photo] for photo in photos]
    job = jobs.start(
        user,
        SEARCH,
        uploads.queue_for(photos),
        gallery=gallery and gallery.pk,
        top=top,
    )
    for files in probes:
        search = Search.objects.create(
            job=job,
            user=user,
            file=files[0].name,
            method=method,
            gallery=gallery.name if gallery else "",
        )
        for file in files:
            jobs.attach(job, file, search.pk)
        audit.record(user, Action.SEARCHED, f"search {search.pk}")
    return job


@transaction.atomic
def compare(user: User, first: Upload, second: Upload) -> Job:
    """Start the job that compares the main faces of two photos. Neither photo is kept."""
    user.require(Role.OPERATOR)
    uploads.check([first, second])
    job = jobs.start(user, COMPARE, uploads.queue_for([first, second]))
    for photo in (first, second):
        jobs.attach(job, photo)
    audit.record(user, Action.SEARCHED, "compared two photos")
    return job


@transaction.atomic
def judge(user: User, candidate: StoredCandidate, verdict: str) -> None:
    """Record a verdict on a candidate, or take it back with an empty one.

    A face is at most one subject, so confirming a candidate reopens any other confirmed one.
    """
    user.require(Role.OPERATOR)
    if verdict not in {"", *Verdict.values}:
        raise ValidationError({"verdict": "A verdict is confirmed, rejected or empty."})
    if verdict == Verdict.CONFIRMED:
        candidate.face.candidates.filter(verdict=verdict).update(verdict="")
    candidate.verdict = verdict
    candidate.save(update_fields=["verdict"])
    outcome = verdict or "reopened"
    detail = f"search {candidate.face.search_id}: subject {candidate.subject_id} {outcome}"
    audit.record(user, Action.CHANGED, detail)


def with_results(searches: QuerySet[Search]) -> QuerySet[Search]:
    """Fetch searches' faces and candidates along with them, in a fixed number of queries."""
    candidates = StoredCandidate.objects.select_related("subject", "photo")
    return searches.select_related("job", "user").prefetch_related(
        Prefetch("faces__candidates", candidates)
    )
