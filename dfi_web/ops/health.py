"""Whether the site lives, whether it can search, and its workers and queues."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import requires
from accounts.models import Role
from dfi_web.jobs import broker, workers
from dfi_web.jobs.models import OPEN, Job, Queue, State, Worker
from identification import serving

_LEAST_FREE_BYTES = 100 * 2**20  # the largest photo


def _passes(check: Callable[[], object]) -> bool:
    try:
        return check() is not False
    except Exception:  # whatever the reason, the answer is no
        return False


def _model_file_exists() -> bool:
    return default_storage.exists(str(serving.current().index.model.file))


def _has_room() -> bool:
    """Check the disks of the data folder and of the files. Only a write shows a quota."""
    folders = [Path(folder) for folder in (settings.DATA_DIR, settings.MEDIA_ROOT)]
    for folder in filter(Path.is_dir, folders):
        if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            return False
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"room")
    return True


def checks() -> dict[str, bool]:
    """Check each thing that a search needs, and return which of them pass."""
    return {
        "database": _passes(serving.current),
        "broker": _passes(broker.check),
        "storage": _passes(_model_file_exists),
        "disk": _passes(_has_room),
        "search_worker": _passes(Worker.objects.alive().filter(queue=Queue.SEARCH).exists),
    }


@login_not_required
def alive(request: HttpRequest) -> HttpResponse:
    """Answer that the web process runs, without touching anything else."""
    return JsonResponse({"alive": True})


@login_not_required
def ready(request: HttpRequest) -> HttpResponse:
    """Answer with the checks, and with status 503 if any fails."""
    found = checks()
    return JsonResponse(found, status=200 if all(found.values()) else 503)


@requires(Role.ADMINISTRATOR)
def page(request: HttpRequest) -> HttpResponse:
    """Show the checks, the workers, the queues, and the open and failed jobs."""
    jobs = Job.objects.select_related("user")
    context = {
        "checks": {name.replace("_", " "): passed for name, passed in checks().items()},
        "queues": workers.queues(),
        "workers": Worker.objects.alive(),
        "open": jobs.filter(state__in=OPEN).order_by("created")[:50],
        "failed": jobs.filter(state=State.FAILED)[:10],
    }
    return render(request, "jobs/workers.html", context)


class _WorkerSerializer(serializers.ModelSerializer):
    """A worker that is alive."""

    class Meta:
        model = Worker
        fields = ["name", "queue", "device", "started", "seen"]


class _QueueSerializer(serializers.Serializer):
    """A queue, with how many workers serve it and how many jobs it holds."""

    name = serializers.CharField()
    workers = serializers.IntegerField()
    running = serializers.IntegerField()
    waiting = serializers.IntegerField()
    waiting_since = serializers.DateTimeField(allow_null=True)


class WorkersSerializer(serializers.Serializer):
    """The queues and their workers."""

    queues = _QueueSerializer(many=True)
    workers = _WorkerSerializer(many=True)


class Workers(APIView):
    """The workers that are alive, and the jobs in each queue."""

    read_role = Role.ADMINISTRATOR

    @extend_schema(responses=WorkersSerializer)
    def get(self, request: Request) -> Response:
        """List the workers that are alive, and the jobs in each queue."""
        found = {"queues": workers.queues(), "workers": Worker.objects.alive()}
        return Response(WorkersSerializer(found).data)
