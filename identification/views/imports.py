"""The pages of imports: the form, the preview and the report."""

from typing import Any
from uuid import UUID

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import form_page
from dfi_web.common.paging import page
from identification.forms import subjects as forms
from identification.models import EnrolmentState, Import, ImportEntry, Standing, Subject
from identification.services import imports
from identification.services.subjects import Consent

operator = requires(Role.OPERATOR)
_LISTED = 300  # of the doubts, the missing and the skipped files; Django takes 1,000 fields a form


@operator
def new(request: HttpRequest) -> HttpResponse:
    """Ask for a zip of people and their consent, and start its preview."""

    def start(archive: Any, **fields: Any) -> Import:
        consent = Consent.take(fields)
        return imports.start(actor(request), archive, consent, preview=True, **fields).people_import

    return form_page(
        request,
        forms.PeopleImportForm,
        start,
        template="identification/import_new.html",
        title="Import people",
        lead="The consent that you record here covers everyone new in the zip. You will see what "
        "would change before anything does.",
        button="Preview",
        earlier=Import.objects.select_related("job")[:10],
    )


@operator
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show an import's progress, its preview, or what became of each file."""
    source = get_object_or_404(Import.objects.select_related("job"), pk=pk)
    context = {"import": source, "job": source.job}
    if source.is_preview:
        context |= _preview(request, source) if source.awaits_confirmation else {}
        return render(request, "identification/import_preview.html", context)
    return render(request, "identification/import.html", context | _report(request, source))


def _preview(request: HttpRequest, source: Import) -> dict[str, Any]:
    counts = imports.counts(source)
    entries = source.entries.select_related("subject")
    if (standing := request.GET.get("standing")) in Standing.values:
        entries = entries.filter(standing=standing)
    doubts = list(source.entries.filter(standing=Standing.IN_DOUBT)[:_LISTED])
    choices = Subject.objects.in_bulk([pk for entry in doubts for pk in entry.choices])
    missing = imports.missing(source)
    return {
        "standings": [(value, label, counts[value]) for value, label in Standing.choices],
        "doubts": [(one, [choices[pk] for pk in one.choices if pk in choices]) for one in doubts],
        "missing": list(missing[:_LISTED]),
        "missing_count": missing.count(),
        "skipped": source.job.enrolments.all()[:_LISTED],
        "skipped_count": source.job.enrolments.count(),
        "page": page(request, entries, 100),
    }


def _report(request: HttpRequest, source: Import) -> dict[str, Any]:
    rows = source.job.enrolments.select_related("subject")
    counts = dict(rows.order_by().values_list("state").annotate(Count("pk")))
    if (state := request.GET.get("state")) in EnrolmentState.values:
        rows = rows.filter(state=state)
    states = EnrolmentState.choices
    return {
        "outcomes": [(value, label, counts[value]) for value, label in states if value in counts],
        "not_reached": source.entries.filter(is_done=False).count(),
        "in_doubt": source.entries.filter(standing=Standing.IN_DOUBT).count(),
        "page": page(request, rows, 100),
    }


@operator
@require_POST
def confirm(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Carry out a preview, with the answers and the leavers that its form gives."""
    source = get_object_or_404(Import, pk=pk)
    answers = {}
    doubts = ImportEntry.objects.filter(source=source, standing=Standing.IN_DOUBT)
    for entry in doubts.values_list("pk", flat=True):
        posted = request.POST.get(f"entry-{entry}", "")
        if posted == "new" or posted.isdecimal():
            answers[entry] = None if posted == "new" else int(posted)
    leavers = [int(posted) for posted in request.POST.getlist("leaver") if posted.isdecimal()]
    imports.confirm(actor(request), source, answers, leavers, "all_missing_left" in request.POST)
    return redirect(source)


@operator
@require_POST
def discard(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Delete a preview."""
    imports.discard(actor(request), get_object_or_404(Import, pk=pk))
    return redirect("import-new")
