"""The Celery application."""

from celery import Celery, signals
from django.db import close_old_connections

app = Celery("dfi")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# A worker keeps its database connection, and checks it before each job as a request does.
signals.task_prerun.connect(lambda **_: close_old_connections(), weak=False)
