"""The pages of subjects and their consent."""

from typing import Any

from django.contrib import messages
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import back, chosen, confirm_page, download, form_page
from dfi_web.common.paging import page
from dfi_web.jobs.models import OPEN, Job
from identification.filters.subjects import SubjectFilter
from identification.forms import subjects as forms
from identification.models import Enrolment, EnrolmentState, Import, NamedGallery, Photo, Subject
from identification.models.enrolments import QUESTIONS
from identification.models.subjects import DISGUISES
from identification.services import enrolment, erasure, exports, imports, subjects
from identification.services.subjects import Consent

operator = requires(Role.OPERATOR)
ERASURE_NOTICE = (
    "This deletes their photos, templates and data-set images, and every probe that was "
    "matched or confirmed as them or awaits review as them. No import brings them back "
    "unasked. Earlier backups and trained models remain. It cannot be undone."
)
_SIGHTINGS_SHOWN = 8


def index(request: HttpRequest) -> HttpResponse:
    """List the subjects, with notices of open questions and running imports."""
    found = SubjectFilter(request.GET, Subject.objects.all())
    photos = Prefetch("photos", Photo.objects.defer("points", "hidden"))
    rows = found.qs.with_usable_photo_flag().prefetch_related(photos, "galleries")
    context = {
        "filter": found,
        "order": request.GET.get("order") or "key",
        "galleries": NamedGallery.objects.all(),
        "page": page(request, rows),
        "questions": Enrolment.objects.filter(state__in=QUESTIONS).count(),
        "imports": Import.objects.filter(is_preview=False, job__state__in=OPEN),
    }
    return render(request, "identification/subjects.html", context)


@operator
def new(request: HttpRequest) -> HttpResponse:
    """Ask for a name, photos and consent, and enrol the subject."""

    def create(**fields: Any) -> Subject:
        consent = Consent.take(fields)
        subject, _ = enrolment.enrol(actor(request), consent=consent, **fields)
        return subject

    return form_page(request, forms.EnrolForm, create, title="Add a subject", button="Enrol")


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a subject's photos, questions, consent and sightings, with a form that adds photos."""
    subject = get_object_or_404(Subject, pk=pk)
    if request.method == "POST":
        actor(request).require(Role.OPERATOR)

    def add(**fields: Any) -> Subject:
        enrolment.add_photos(actor(request), subject, **fields)
        return subject

    # The job is read first: if it ends in between, the page still shows its photos or its bar.
    waiting = subject.enrolments.filter(state=EnrolmentState.WAITING)
    its_own = Q(pk__in=waiting.values("job")) | Q(pk__in=waiting.values("answer_job"))
    job = Job.objects.filter(its_own, state__in=OPEN).first()
    rows = subject.enrolments.select_related("resembles", "job", "subject")
    sightings = subject.candidates.named().select_related("face__search").order_by("-face")
    return form_page(
        request,
        forms.PhotosForm,
        add,
        template="identification/subject.html",
        subject=subject,
        job=job,
        questions=rows.filter(state__in=QUESTIONS),
        problems=[] if job else _not_enrolled(rows),
        disguises=DISGUISES,
        sightings=sightings[:_SIGHTINGS_SHOWN],
    )


def _not_enrolled(enrolments: QuerySet[Enrolment]) -> list[Enrolment]:
    """Return the files of the latest upload that were neither enrolled nor asked about.

    An import has its own report, and leaves no warning on its subjects' pages.
    """
    latest = enrolments.last()
    if latest is None or latest.job.task == imports.IMPORT:
        return []
    of_latest_job = enrolments.filter(job=latest.job)
    return list(of_latest_job.exclude(state__in=[EnrolmentState.ENROLLED, *QUESTIONS]))


@operator
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    """Change a subject's name, id, notes and galleries."""
    subject = get_object_or_404(Subject, pk=pk)
    return form_page(
        request,
        forms.SubjectForm,
        lambda **fields: subjects.change(actor(request), subject, **fields),
        initial={
            "name": subject.name,
            "external_id": subject.external_id,
            "notes": subject.notes,
            "galleries": subject.galleries.all(),
            "version": subject.version,
        },
        title=f"Edit {subject}",
        button="Save",
        cancel=subject.get_absolute_url(),
    )


@operator
def consent(request: HttpRequest, pk: int) -> HttpResponse:
    """Record a subject's consent anew."""
    subject = get_object_or_404(Subject, pk=pk)
    # Of a consent that has ended, only the purpose is suggested again.
    suggested = ["consent_purpose"] if subject.consent_ended else list(Consent.__annotations__)

    def record(version: str, **fields: Any) -> Subject:
        return subjects.record_consent(actor(request), subject, Consent(**fields), version)

    return form_page(
        request,
        forms.ConsentChangeForm,
        record,
        initial={name: getattr(subject, name) for name in [*suggested, "version"]},
        title=f"Consent of {subject}",
        button="Record consent",
        cancel=subject.get_absolute_url(),
    )


@operator
@require_POST
def end_consent(request: HttpRequest, pk: int) -> HttpResponse:
    """End a subject's consent now."""
    subjects.end_consent(actor(request), get_object_or_404(Subject, pk=pk))
    return back(request)


@operator
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask which subject to keep, and merge this one into it."""
    subject = get_object_or_404(Subject, pk=pk)
    suggested = next(iter(chosen(request, Subject.objects.exclude(pk=pk))), None)
    return form_page(
        request,
        forms.MergeForm,
        lambda into: subjects.merge(actor(request), subject, into),
        template="identification/merge.html",
        initial={"into": str(suggested or "")},
        options={"subject": subject},
        pair=[subject, suggested] if suggested else [],
        title=f"Merge {subject}",
        lead="For one person enrolled twice. The photos move to the subject that is kept. Both "
        "purposes of consent are recorded, and the earlier end holds. This cannot be undone.",
        button="Merge",
        cancel=subject.get_absolute_url(),
    )


@operator
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for confirmation, and erase a subject."""
    subject = get_object_or_404(Subject, pk=pk)

    def act() -> None:
        erasure.erase_subject(actor(request), subject)
        messages.success(request, "The subject is erased.")

    return confirm_page(
        request,
        act,
        then="subjects",
        title=f"Erase {subject}?",
        lead=ERASURE_NOTICE,
        button="Erase",
        cancel=subject.get_absolute_url(),
    )


@operator
def export(request: HttpRequest, pk: int) -> HttpResponse:
    """Send all that is held on a subject, as a zip."""
    content = exports.subject_zip(actor(request), get_object_or_404(Subject, pk=pk))
    return download(content, f"subject-{pk}.zip", "application/zip")
