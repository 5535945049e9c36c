"""The form of the webhooks' page."""

from django import forms


class WebhookForm(forms.Form):
    """Takes a webhook's address."""

    url = forms.CharField(
        label="Address",
        max_length=500,
        widget=forms.URLInput,
        help_text="Use https unless the receiver is on a network that you trust.",
    )
