"""The actions on the subjects that are ticked in their table."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import back
from identification.forms.subjects import SelectionForm
from identification.services import selections
from identification.views.subjects import ERASURE_NOTICE

_QUESTIONS = {  # the title, the lead and the button
    "end_consent": (
        "End the consent of {}?",
        "They are left out of every search until a new consent is recorded.",
        "End consent",
    ),
    "erase": ("Erase {}?", ERASURE_NOTICE, "Erase"),
}


@requires(Role.OPERATOR)
def act(request: HttpRequest) -> HttpResponse:
    """Do the action to the ticked subjects. Ending consent and erasing ask first."""
    if request.method != "POST":  # as when a refusal sends the user back to the question
        return redirect("subjects")
    form = SelectionForm(request.POST)
    if not form.is_valid():
        raise ValidationError([str(errors[0]) for errors in form.errors.values()])
    action = form.cleaned_data["action"]
    gallery = form.cleaned_data["gallery"]
    selection = list(form.cleaned_data["id"])
    people = f"{len(selection)} subject{pluralize(len(selection))}"

    if action not in _QUESTIONS:
        member = action == "join"
        selections.set_membership(actor(request), selection, gallery, member=member)
        messages.success(request, f"{people} {'added to' if member else 'taken out of'} {gallery}.")
        return back(request)
    if not form.cleaned_data["sure"]:
        title, lead, button = _QUESTIONS[action]
        context = {"title": title.format(people), "lead": lead, "button": button, "danger": True}
        chosen = {"selection": selection, "action": action, "cancel": reverse("subjects")}
        return render(request, "identification/selection.html", context | chosen)
    if action == "erase":
        selections.erase(actor(request), selection)
        messages.success(request, f"{people} erased.")
    else:
        selections.end_consent(actor(request), selection)
        messages.success(request, f"The consent of {people} has ended.")
    return redirect("subjects")
