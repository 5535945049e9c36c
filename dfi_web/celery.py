"""The Celery application."""

from celery import Celery

app = Celery("dfi")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
