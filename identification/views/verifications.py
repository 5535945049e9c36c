"""The page that checks a claimed identity. Its result is shown as a search's is."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import form_page
from dfi_web.jobs import services as jobs
from identification.forms.searches import VerifyForm
from identification.models import Search, Subject
from identification.services import verifications
from identification.views.searches import USUAL_SECONDS


@requires(Role.OPERATOR)
def new(request: HttpRequest) -> HttpResponse:
    """Ask who the person says they are and for their photo, and start the check."""

    def start(person: Subject, photo: list[Any]) -> Search:
        search = verifications.verify(actor(request), person, photo[0])
        jobs.wait(search.job, USUAL_SECONDS)
        return search

    return form_page(
        request,
        VerifyForm,
        start,
        template="identification/verify.html",
        title="Verify",
        lead="Is this the person on the badge? The photo is compared with theirs alone.",
        button="Verify",
    )
