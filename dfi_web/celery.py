"""The Celery application."""

import os

from celery import Celery, signals
from django.db import close_old_connections

# Celery prefers these to its settings, and they are meant for some other program.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]

app = Celery("dfi")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# A worker keeps its database connection, and checks it before each job as a request does.
signals.task_prerun.connect(lambda **_: close_old_connections(), weak=False)
