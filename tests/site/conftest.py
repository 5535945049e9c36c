"""The site in this process. Jobs go to the real broker, and `work` then does a worker's part."""

import shutil

import pytest
from django.test import Client

from accounts.models import Role, User
from dfi_web.celery import app
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, State
from identification.services import enrolment, searches
from identification.services.subjects import Consent
from identification.serving.binding import bind_tasks
from identification.serving.cache import IndexCache
from tests import PASSWORD, photos
from tests.photos import sheet
from training.services import datasets

CONSENT = Consent("Door access", may_train=True)


def work():
    while job := Job.objects.filter(state=State.QUEUED).last():
        app.tasks[job.task].run(str(job.pk))


@pytest.fixture
def index_cache():
    """The memory of the worker that `work` plays."""
    cache = IndexCache()
    bind_tasks(cache)
    return cache


@pytest.fixture(autouse=True)
def site(transactional_db, settings, monkeypatch, index_cache):
    """An empty site, where whoever waits for a job does the worker's part first."""
    wait = jobs.wait

    def work_then_wait(job, seconds):
        if seconds:
            work()
        return wait(job, 0)

    monkeypatch.setattr(jobs, "wait", work_then_wait)
    yield
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)


@pytest.fixture
def zoo(settings, model_dir):
    settings.MODEL_DIR = model_dir


def user_with(role, name=None):
    user = User(username=name or role, role=role)
    user.set_password(PASSWORD)
    user.save()
    return user


def client_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def admin():
    return user_with(Role.ADMINISTRATOR)


@pytest.fixture
def client(admin):
    return client_of(admin)


@pytest.fixture
def enrol(admin):
    def enrol(name, *pictures, consent=CONSENT, **options):
        subject, _ = enrolment.enrol(
            admin, name, [photos.upload(one) for one in pictures], consent, **options
        )
        work()
        return subject

    return enrol


@pytest.fixture
def search(admin):
    def search(picture, **options):
        job = searches.identify(admin, [photos.upload(picture, "probe.jpg")], **options)
        work()
        return job.searches.get()

    return search


@pytest.fixture
def imported(admin):
    def imported(files, **options):
        dataset = datasets.import_from(
            admin, photos.upload(photos.zipped(files), "faces.zip"), **options
        )
        work()
        dataset.refresh_from_db()
        return dataset

    return imported


@pytest.fixture
def dataset(imported, samples):
    """Ten copies of the two portraits, as if of ten people, with points."""
    chosen = {f"{n}/a.jpg": samples[n % 2] for n in range(10)}
    files = {name: sample.read() for name, sample in chosen.items()}
    table = sheet({name: sample.points for name, sample in chosen.items()})
    return imported(
        {**files, "points.csv": table}, folders_are_people=True, licence="Public domain."
    )


def ranked(search):
    return [candidate.subject.name for candidate in search.faces.first().candidates.all()]


def stored_files(settings):
    return {
        str(path.relative_to(settings.MEDIA_ROOT))
        for path in settings.MEDIA_ROOT.rglob("*")
        if path.is_file()
    }
