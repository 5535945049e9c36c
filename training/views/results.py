import math
from typing import Any

from django.contrib import messages
from django.forms import FloatField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import actor
from dfi_web.common.pages import chosen, confirm_page, download, form_page
from dfi_web.common.paging import page
from identification import serving
from training import forms, responses
from training.engine.reporting.charts import POINT_TITLES
from training.models import Dataset, Evaluation, Study
from training.services import results


def evaluations(request: HttpRequest) -> HttpResponse:
    if compared := chosen(request, Evaluation.objects.all()):
        return _report(request, compared)
    rows = Evaluation.objects.select_related("job", "model")
    return render(request, "training/evaluations.html", {"page": page(request, rows)})


def _report(request: HttpRequest, rows: list[Evaluation]) -> HttpResponse:
    context = {
        "evaluation": rows[0] if len(rows) == 1 else None,
        "query": "&".join(f"id={row.pk}" for row in rows),
        "tables": results.evaluation_tables(rows),
        "points": POINT_TITLES[:-1],
    }
    return render(request, "training/evaluation.html", context)


def evaluation(request: HttpRequest, pk: int) -> HttpResponse:
    return _report(request, [get_object_or_404(Evaluation, pk=pk)])


def new_evaluation(request: HttpRequest) -> HttpResponse:
    if not Dataset.objects.exists():
        return redirect("datasets")
    return form_page(
        request,
        forms.EvaluationForm,
        lambda **fields: results.evaluate(actor(request), **fields),
        initial=request.GET.dict(),
        title="Evaluate a model",
        lead=(
            "Its points are measured against confirmed ones, starting from the site's own face "
            "detector."
        ),
        button="Evaluate",
    )


def evaluation_chart(request: HttpRequest, point: int) -> HttpResponse:
    return responses.chart(results.accuracy_chart(chosen(request, Evaluation.objects.all()), point))


def evaluation_table(request: HttpRequest, key: str) -> HttpResponse:
    tables = results.evaluation_tables(chosen(request, Evaluation.objects.all()))
    return download(results.table_csv(tables, key), f"{key}.csv", "text/csv")


def delete(
    request: HttpRequest, pk: int, kind: type[Evaluation | Study], then: str
) -> HttpResponse:
    row: Any = get_object_or_404(kind, pk=pk)
    return confirm_page(
        request,
        lambda: results.delete(actor(request), row),
        then=then,
        title=f"Delete this {kind._meta.verbose_name}?",
        lead=str(row),
        button="Delete",
        cancel=row.get_absolute_url(),
    )


def studies(request: HttpRequest) -> HttpResponse:
    rows = Study.objects.select_related("job", "model")
    return render(request, "training/studies.html", {"page": page(request, rows)})


def new_study(request: HttpRequest) -> HttpResponse:
    if not Dataset.objects.exists():
        return redirect("datasets")
    return form_page(
        request,
        forms.StudyForm,
        lambda **fields: results.study(actor(request), **fields),
        title="Study identification",
        lead="Each person's first plain photo is enrolled, and their other photos search for it, "
        "as they are and in the paper's ten disguises. The model in service is used.",
        button="Start",
    )


def study(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Study, pk=pk)
    index, default = serving.current().index, row.summary.get("default_threshold") or 0
    context = {
        "study": row,
        "tables": results.study_tables(row),
        "charts": results.study_charts(row),
        "index": index,
        "in_force": next(
            (
                offer
                for offer in row.summary.get("offers", [])
                if index.margin and math.isclose(offer["threshold"] - default, index.margin)
            ),
            None,
        ),
    }
    return render(request, "training/study.html", context)


@require_POST
def study_threshold(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Study, pk=pk)
    target = FloatField(required=False).clean(request.POST.get("target"))
    results.set_threshold(actor(request), row, target)
    messages.success(request, "The next search uses this threshold.")
    return redirect(row)


def study_chart(request: HttpRequest, pk: int, method: str) -> HttpResponse:
    return responses.chart(results.study_chart(get_object_or_404(Study, pk=pk), method))


def study_table(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    tables = results.study_tables(get_object_or_404(Study, pk=pk))
    return download(results.table_csv(tables, key), f"{key}.csv", "text/csv")
