"""The pages of webhooks and their delivery logs."""

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import confirm_page, form_page
from dfi_web.common.paging import page
from identification.forms.webhooks import WebhookForm
from identification.models import Webhook
from identification.models.webhooks import DeliveryState
from identification.services import webhooks

administrator = requires(Role.ADMINISTRATOR)


@administrator
def index(request: HttpRequest) -> HttpResponse:
    """List the webhooks, with a form that adds one."""
    rows = Webhook.objects.annotate(
        waiting=Count("deliveries", filter=Q(deliveries__state=DeliveryState.WAITING)),
        failed=Count("deliveries", filter=Q(deliveries__state=DeliveryState.FAILED)),
    )
    return form_page(
        request,
        WebhookForm,
        lambda url: webhooks.add(actor(request), url),
        template="identification/webhooks.html",
        webhooks=rows.order_by("pk"),
    )


@administrator
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a webhook's secret and its delivery log."""
    webhook = get_object_or_404(Webhook, pk=pk)
    context = {"webhook": webhook, "page": page(request, webhook.deliveries.all())}
    return render(request, "identification/webhook.html", context)


@administrator
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for confirmation, and delete a webhook."""
    webhook = get_object_or_404(Webhook, pk=pk)
    return confirm_page(
        request,
        lambda: webhooks.remove(actor(request), webhook),
        then="webhooks",
        title="Delete this webhook?",
        lead=f"{webhook} gets no more messages, and its log is deleted.",
        button="Delete",
        cancel=webhook.get_absolute_url(),
    )
