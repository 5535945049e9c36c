from typing import Any

from django.contrib import messages
from django.db.models import Count, Prefetch
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.pages import back, confirm_page, download, form_page
from dfi_web.common.paging import page
from dfi_web.jobs.models import OPEN, Job
from identification import editor, forms
from identification.filters import SubjectFilter
from identification.models import Enrolment, EnrolmentState, NamedGallery, Photo, Subject
from identification.models.enrolments import QUESTIONS
from identification.models.subjects import DISGUISES
from identification.services import enrolment, erasure, exports, subjects
from identification.services.subjects import Consent

operator = requires(Role.OPERATOR)


def index(request: HttpRequest) -> HttpResponse:
    found = SubjectFilter(request.GET, Subject.objects.all())
    photos = Prefetch("photos", Photo.objects.defer("points", "hidden"))
    context = {
        "filter": found,
        "page": page(request, found.qs.prefetch_related(photos)),
        "questions": Enrolment.objects.filter(state__in=QUESTIONS).count(),
        "imports": Job.objects.filter(task="identification.import", state__in=OPEN),
    }
    return render(request, "identification/subjects.html", context)


@operator
def new(request: HttpRequest) -> HttpResponse:
    def create(**fields: Any) -> Subject:
        consent = Consent.take(fields)
        return enrolment.enrol(actor(request), consent=consent, **fields)[0]

    return form_page(request, forms.EnrolForm, create, title="Add a subject", button="Enrol")


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    subject = get_object_or_404(Subject, pk=pk)
    if request.method == "POST":
        actor(request).require(Role.OPERATOR)

    def add(**fields: Any) -> Subject:
        enrolment.add_photos(actor(request), subject, **fields)
        return subject

    # The job is read first: if it ends in between, the page still shows its photos or its bar.
    job = Job.objects.filter(enrolments__subject=subject, state__in=OPEN).first()
    rows = subject.enrolments.select_related("resembles", "job", "subject")
    latest = rows.last()
    return form_page(
        request,
        forms.PhotosForm,
        add,
        template="identification/subject.html",
        subject=subject,
        job=job,
        questions=rows.filter(state__in=QUESTIONS),
        problems=rows.filter(job=latest.job).exclude(
            state__in=[EnrolmentState.ENROLLED, *QUESTIONS]
        )
        if latest and not job
        else [],
        disguises=DISGUISES,
    )


@operator
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    subject = get_object_or_404(Subject, pk=pk)
    return form_page(
        request,
        forms.SubjectForm,
        lambda **fields: subjects.change(actor(request), subject, **fields),
        initial={
            "name": subject.name,
            "notes": subject.notes,
            "galleries": subject.galleries.all(),
        },
        title=f"Edit {subject}",
        button="Save",
        cancel=subject.get_absolute_url(),
    )


@operator
def consent(request: HttpRequest, pk: int) -> HttpResponse:
    subject = get_object_or_404(Subject, pk=pk)
    kept = [] if subject.consent_ended else list(Consent.__annotations__)
    return form_page(
        request,
        forms.ConsentForm,
        lambda **fields: subjects.record_consent(actor(request), subject, Consent(**fields)),
        initial={name: getattr(subject, name) for name in ("consent_purpose", *kept)},
        title=f"Consent of {subject}",
        button="Record consent",
        cancel=subject.get_absolute_url(),
    )


@operator
@require_POST
def end_consent(request: HttpRequest, pk: int) -> HttpResponse:
    subjects.end_consent(actor(request), get_object_or_404(Subject, pk=pk))
    return back(request)


@operator
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    subject = get_object_or_404(Subject, pk=pk)
    return form_page(
        request,
        forms.MergeForm,
        lambda into: subjects.merge(actor(request), subject, into),
        title=f"Merge {subject}",
        lead="For one person enrolled twice. The photos move to the other subject, and the "
        "narrower of the two consents holds. This cannot be undone.",
        button="Merge",
        cancel=subject.get_absolute_url(),
    )


@operator
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    subject = get_object_or_404(Subject, pk=pk)

    def act() -> None:
        erasure.erase_subject(actor(request), subject)
        messages.success(request, "The subject is erased.")

    lead = (
        "This deletes their photos, templates and data-set images, and every probe that was "
        "matched "
        "or confirmed as them. Earlier backups and trained models remain. It cannot be undone."
    )
    return confirm_page(
        request,
        act,
        then="subjects",
        title=f"Erase {subject}?",
        lead=lead,
        button="Erase",
        cancel=subject.get_absolute_url(),
    )


@operator
def export(request: HttpRequest, pk: int) -> HttpResponse:
    content = exports.subject_zip(actor(request), get_object_or_404(Subject, pk=pk))
    return download(content, f"subject-{pk}.zip", "application/zip")


def photo_image(request: HttpRequest, pk: int) -> HttpResponseBase:
    return storage.respond(get_object_or_404(Photo, pk=pk).image)


@operator
def photo_points(request: HttpRequest, pk: int) -> HttpResponse:
    photo = get_object_or_404(Photo, pk=pk)
    state = editor.state(photo, photo.width, photo.height, reverse("api:photo-points", args=[pk]))
    return render(request, "identification/photo_points.html", {"image": photo, "state": state})


@operator
@require_POST
def tag_photo(request: HttpRequest, pk: int) -> HttpResponse:
    subjects.tag_photo(
        actor(request), get_object_or_404(Photo, pk=pk), request.POST.get("disguise", "")
    )
    return HttpResponse(status=204)


@operator
def erase_photo(request: HttpRequest, pk: int) -> HttpResponse:
    photo = get_object_or_404(Photo, pk=pk)
    return confirm_page(
        request,
        lambda: erasure.erase_photo(actor(request), photo),
        then=photo.subject,
        title="Delete this photo?",
        picture=photo.image_url,
        button="Delete",
        cancel=photo.subject.get_absolute_url(),
    )


@operator
def galleries(request: HttpRequest) -> HttpResponse:
    def create(name: str) -> str:
        subjects.save_gallery(actor(request), name)
        return "galleries"

    rows = NamedGallery.objects.annotate(size=Count("subjects")).order_by("key")
    return form_page(
        request, forms.GalleryForm, create, template="identification/galleries.html", galleries=rows
    )


@operator
def rename_gallery(request: HttpRequest, pk: int) -> HttpResponse:
    gallery = get_object_or_404(NamedGallery, pk=pk)

    def rename(name: str) -> str:
        subjects.save_gallery(actor(request), name, gallery)
        return "galleries"

    return form_page(
        request,
        forms.GalleryForm,
        rename,
        initial={"name": gallery.name},
        title="Rename gallery",
        button="Save",
    )


@operator
def delete_gallery(request: HttpRequest, pk: int) -> HttpResponse:
    gallery = get_object_or_404(NamedGallery, pk=pk)
    return confirm_page(
        request,
        lambda: subjects.delete_gallery(actor(request), gallery),
        then="galleries",
        title=f"Delete {gallery}?",
        lead="Its subjects stay enrolled.",
        button="Delete",
        cancel=reverse("galleries"),
    )
