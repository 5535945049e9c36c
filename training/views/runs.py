from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import actor
from dfi_web.common import storage
from dfi_web.common.pages import chosen, confirm_page, form_page
from dfi_web.common.paging import page
from identification import serving
from training import forms, responses
from training.models import Dataset, Preview, Run
from training.services import results, runs


def index(request: HttpRequest) -> HttpResponse:
    rows = Run.objects.select_related("job", "dataset").defer("images", "log")
    compared = chosen(request, Run.objects.all())
    context = {"page": page(request, rows), "compared": compared, "curves": results.CURVES}
    return render(request, "training/runs.html", context)


def new(request: HttpRequest) -> HttpResponse:
    if not Dataset.objects.exists():
        return redirect("datasets")
    return form_page(
        request,
        forms.RunForm,
        lambda **fields: runs.launch(actor(request), **fields),
        template="training/run_new.html",
        initial={"start_from": serving.current().index.model, **request.GET.dict()},
    )


def estimate(request: HttpRequest) -> HttpResponse:
    form, context = forms.RunForm(request.GET), {}
    try:
        if form.is_valid():
            planned = runs.plan(**form.cleaned_data)
            minutes, measured = runs.estimate(planned, form.cleaned_data["device"])
            context = {"planned": planned, "seconds": 60 * minutes, "measured": measured}
    except ValidationError as error:
        context = {"problem": " ".join(error.messages)}
    return render(request, "training/estimate.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    context = {
        "run": run,
        "curves": results.CURVES,
        "latest": run.history[-1] if run.history else {},
    }
    if "seen" not in request.GET:
        return render(request, "training/run.html", context)
    # The page polls for its figures, and for its charts only when there is a new point on them.
    if request.GET["seen"] == str(len(run.log)):
        return render(request, "training/run_figures.html", context)
    response = render(request, "training/run_live.html", context)
    response["HX-Retarget"] = "#live"
    return response


@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    runs.resume(actor(request), run)
    return redirect(run)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    return confirm_page(
        request,
        lambda: runs.delete(actor(request), run),
        then="runs",
        title=f"Delete {run}?",
        lead="Its curves, log and checkpoint are deleted. Its model stays.",
        button="Delete",
        cancel=run.get_absolute_url(),
    )


def chart(request: HttpRequest, curve: str) -> HttpResponse:
    return responses.chart(results.curve_chart(chosen(request, Run.objects.all()), curve))


def preview(request: HttpRequest, pk: int, number: int) -> HttpResponseBase:
    """By its place, since a newer one may have replaced the one that the page was drawn with."""
    rows = Preview.objects.filter(run=pk)
    return storage.respond(get_object_or_404(rows[number : number + 1]).file)
