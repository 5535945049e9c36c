"""Backups while rows and files come and go. tests/server has them under real load."""

import copy
import json
import os
import sqlite3
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection

from accounts.models import Event
from dfi_web.common import sqlite
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, Queue, State
from dfi_web.ops.backups import writing
from identification.services import erasure
from tests import photos
from tests.server.conftest import run


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "site.zip"


@pytest.fixture
def around_first_snapshot(monkeypatch):
    """Have `create` run just before the first snapshot, and `delete` before its files are read."""

    def arrange(create, delete):
        snapshot, add = writing._snapshot, writing._Copies.add

        @contextmanager
        def first_snapshot():
            monkeypatch.setattr(writing, "_snapshot", snapshot)
            created = create()

            def delete_then_add(copies, references):
                monkeypatch.setattr(writing._Copies, "add", add)
                in_another_connection(delete, created)
                return add(copies, references)

            monkeypatch.setattr(writing._Copies, "add", delete_then_add)
            with snapshot():
                yield

        monkeypatch.setattr(writing, "_snapshot", first_snapshot)

    return arrange


def in_another_connection(work, *arguments):
    def run_and_close():
        with closing(connection):
            work(*arguments)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run_and_close).result()


def stored(backup, folder):
    with zipfile.ZipFile(backup) as archive:
        return [name for name in archive.namelist() if name.startswith(f"files/{folder}/")]


def rows(backup, table):
    with zipfile.ZipFile(backup) as archive:
        lines = archive.read(f"tables/{table}.jsonl").splitlines()
    return [json.loads(line)["fields"] for line in lines]


def test_a_job_whose_upload_goes_during_the_backup_is_restored_as_failed(
    admin, backup, around_first_snapshot, tmp_path
):
    def start_job():
        job = jobs.start(admin, "test", Queue.TRAIN)
        with jobs.staged([ContentFile(b"upload")]) as (file,):
            jobs.attach(job, file)
        return Job.objects.filter(pk=job.pk)

    start_job()
    around_first_snapshot(start_job, lambda job: jobs.end(job, State.DONE))
    assert writing.write(backup) == []
    assert run(tmp_path, "restore", backup).stderr == ""
    with closing(sqlite3.connect(tmp_path / "data/dfi.sqlite3")) as restored:
        kept, lost = restored.execute("select state, error from jobs_job order by created")
        assert restored.execute("select count(*) from jobs_attachment").fetchone() == (1,)
    assert (kept, lost[0]) == (("queued", ""), "failed")
    assert "Send it again" in lost[1]


def test_nothing_is_kept_of_subjects_who_are_erased_while_files_are_copied(
    admin, enrol, backup, around_first_snapshot, monkeypatch
):
    monkeypatch.setattr(sqlite, "_TRIES", 1)
    copied_already = enrol("Astronaut", photos.astronaut())

    def erase_both(not_copied_yet):
        for subject in (copied_already, not_copied_yet):
            erasure.erase_subject(admin, subject)

    around_first_snapshot(lambda: enrol("Admiral", photos.admiral()), erase_both)
    assert writing.write(backup) == []
    assert (rows(backup, "identification.subject"), stored(backup, "photos")) == ([], [])
    assert b"Astronaut" not in Path(f"{connection.settings_dict['NAME']}-wal").read_bytes()


def test_a_missing_photo_is_named_and_the_rest_is_backed_up(enrol, backup, capsys, tmp_path):
    lost = enrol("Astronaut", photos.astronaut()).photos.get()
    kept = enrol("Admiral", photos.admiral()).photos.get()
    default_storage.delete(lost.image.name)
    call_command("backup", backup)
    named = f"photo {lost.pk} ({lost.image.name})\n"
    assert capsys.readouterr().err == f"Missing from the storage, and so from the backup: {named}"
    assert stored(backup, "photos") == [f"files/{kept.image.name}"]
    restored = run(tmp_path, "restore", backup)
    assert (restored.returncode, restored.stderr) == (0, f"Missing from the backup: {named}")


def test_a_file_that_cannot_be_read_fails_the_backup(enrol, backup):
    path = Path(enrol("Astronaut", photos.astronaut()).photos.get().image.path)
    path.unlink()
    path.mkdir()
    with pytest.raises(IsADirectoryError):
        writing.write(backup)
    assert list(backup.parent.iterdir()) == []


def test_a_file_and_its_folders_reach_the_disk_before_its_row_exists(admin, monkeypatch):
    rows_when_synced, fsync = {}, os.fsync

    def record(descriptor):
        fsync(descriptor)
        rows_when_synced[os.fstat(descriptor).st_ino] = Attachment.objects.count()

    monkeypatch.setattr(os, "fsync", record)
    with jobs.staged([ContentFile(b"upload")]) as (file,):
        jobs.attach(jobs.start(admin, "test", Queue.TRAIN), file)
    path = Path(Attachment.objects.get().file.path)
    assert rows_when_synced == {place.stat().st_ino: 0 for place in [path, *path.parents[:3]]}


def test_a_migration_that_rebuilds_a_table_does_not_free_its_deleted_ids(monkeypatch):
    def rebuild(*arguments, **options):
        field = Event._meta.get_field("detail")
        nullable = copy.copy(field)
        nullable.null = True
        with connection.schema_editor() as editor:
            editor.alter_field(Event, field, nullable)
            editor.alter_field(Event, nullable, field)

    deleted = Event.objects.create().pk
    Event.objects.all().delete()
    monkeypatch.setattr(migrate.Command, "handle", rebuild)
    call_command("migrate")
    assert Event.objects.create().pk == deleted + 1


def test_an_erasure_during_a_backup_keeps_no_writer_waiting(admin, enrol):
    subject = enrol("Astronaut", photos.astronaut())
    waits = []
    with writing._snapshot(), ThreadPoolExecutor(2) as pool:
        Job.objects.count()  # the first read begins the snapshot
        erasing = pool.submit(in_another_connection, erasure.erase_subject, admin, subject)
        while not erasing.done():
            started = time.monotonic()
            in_another_connection(jobs.start, admin, "test", Queue.SEARCH)  # as a search does
            waits.append(time.monotonic() - started)
            time.sleep(0.05)
        erasing.result()
    assert len(waits) > 2
    assert max(waits) < 5  # against the 30 seconds for which a checkpoint would wait
