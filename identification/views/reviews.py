"""The inbox of faces that need review, and the page on which each is decided."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.paging import page
from identification.forms.searches import ReviewForm
from identification.models import ProbeFace
from identification.services import reviews, searches

operator = requires(Role.OPERATOR)
_LAST_DECIDED = "last_decided_face"  # in the session


@operator
def inbox(request: HttpRequest) -> HttpResponse:
    """List the open cases, the oldest first."""
    faces = searches.with_candidates(ProbeFace.objects.to_review())
    context = {"page": page(request, faces), "last": _last_decided(request)}
    return render(request, "identification/reviews.html", context)


@operator
def case(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a face beside its candidates, one at a time."""
    face = get_object_or_404(searches.with_candidates(ProbeFace.objects.all()), pk=pk)
    context = {
        "face": face,
        "search": face.search,
        "candidates": [one for one in face.candidates.all() if not one.verdict],
        "left": ProbeFace.objects.to_review().count(),
        "next_url": _next_url(face),
        "last": _last_decided(request),
    }
    return render(request, "identification/review.html", context)


@operator
@require_POST
def answer(request: HttpRequest, pk: int) -> HttpResponse:
    """Record or undo a decision, and go on to the next case or back to the result."""
    face = get_object_or_404(ProbeFace, pk=pk)
    form = ReviewForm(request.POST)
    if not form.is_valid():
        problems = [f"{name}: {errors[0]}" for name, errors in form.errors.items()]
        raise ValidationError(" ".join(problems))
    fields = form.cleaned_data
    if fields["answer"] == "undo":
        reviews.undo(actor(request), face, fields["revision"])
        onward = reverse("review", args=[pk])
    else:
        candidate = None if fields["answer"] == "none" else int(fields["answer"])
        reviews.decide(actor(request), face, candidate, fields["revision"], fields["note"])
        request.session[_LAST_DECIDED] = pk
        onward = _next_url(face)
    return redirect(face.get_absolute_url() if fields["from_result"] else onward)


def _next_url(face: ProbeFace) -> str:
    """Return the address of the next open case, going round to the first, or else the inbox's."""
    others = ProbeFace.objects.to_review().exclude(pk=face.pk)
    following = others.filter(pk__gt=face.pk).first() or others.first()
    return reverse("review", args=[following.pk]) if following else reverse("reviews")


def _last_decided(request: HttpRequest) -> ProbeFace | None:
    """Return the face that this user decided last, while that decision is still theirs."""
    own = ProbeFace.objects.filter(reviewer=actor(request).username)
    return searches.with_candidates(own.filter(pk=request.session.get(_LAST_DECIDED, 0))).first()
