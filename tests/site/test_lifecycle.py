"""A seeded walk through all that can happen to subjects, checked against who is really who."""

import hashlib
import random
import shutil
from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from dfi_web.ops.backups import restoring, writing
from identification.models import Enrolment, Photo, Subject
from identification.services import enrolment, erasure, imports, subjects
from tests import photos
from tests.site.conftest import CONSENT, work
from tests.site.interruptions import interrupted, restart

pytestmark = [pytest.mark.shared, pytest.mark.erasure]
PEOPLE = [1, 2, 3, 4, 5, 6]  # of London's
NAMES = {1: "Kim", 2: "Kim", 3: "Ada", 4: "Bo", 5: "Cy", 6: "Di"}
POSES = ["neutral", "smiling"]
STEPS = ["enrol", "add", "bring", "rename", "merge", "withdraw", "erase", "restart"]


class Walk:
    """Acts as an operator who makes mistakes with photos, but answers every question truthfully."""

    def __init__(self, seed, admin, search, folder, media):
        self.random = random.Random(seed)
        self.admin, self.search, self.folder, self.media = admin, search, folder, media
        self.gone = set()
        self.shown_in = {
            hashlib.sha256(photos.london(person, pose)).hexdigest(): person
            for person in PEOPLE
            for pose in POSES
        }

    def people_of(self, subject):
        return {self.shown_in[photo.sha256] for photo in subject.photos.all()}

    def anyone(self):
        enrolled = Subject.objects.consenting().exclude(photos=None)
        return self.random.choice(list(enrolled) or [None])

    def photo(self, person):
        return photos.london(person, self.random.choice(POSES))

    def enrol(self):
        """Enrols someone who agrees, perhaps a second time under a nickname."""
        person = self.random.choice(sorted(set(PEOPLE) - self.gone))
        nickname = f"Nickname {self.random.random()}"
        details = self.random.choice([(NAMES[person], f"E{person}"), (nickname, "")])
        with suppress(ValidationError):
            upload = photos.upload(self.photo(person))
            enrolment.enrol(self.admin, details[0], [upload], CONSENT, external_id=details[1])

    def add(self):
        if subject := self.anyone():
            upload = photos.upload(self.photo(self.random.choice(PEOPLE)))
            enrolment.add_photos(self.admin, subject, [upload])

    def bring(self):
        """Imports the staff system's export, which still has everyone who left."""
        sheet = "id,name\n" + "\n".join(f"E{person},{NAMES[person]}" for person in PEOPLE)
        files = {
            f"E{person}/{pose}.jpg": photos.london(person, pose)
            for person in PEOPLE
            for pose in POSES
        }
        imports.start(self.admin, photos.upload(photos.zipped(files | {"s.csv": sheet})), CONSENT)

    def rename(self):
        if subject := self.anyone():
            subjects.change(self.admin, subject, f"Renamed {self.random.random()}")

    def merge(self):
        for person in PEOPLE:
            records = [one for one in Subject.objects.all() if self.people_of(one) == {person}]
            self.random.shuffle(records)
            for record in records[1:]:
                subjects.merge(self.admin, record, records[0])

    def leave(self, how):
        self.merge()
        subject = self.anyone()
        if subject and subject.external_id and len(self.gone) < 4:
            self.gone |= self.people_of(subject)
            how(self.admin, subject)

    def withdraw(self):
        self.leave(subjects.end_consent)

    def erase(self):
        self.leave(erasure.erase_subject)

    def restart(self):
        self.bring()
        interrupted(after_files=self.random.randrange(4))
        self.random.choice([self.withdraw, self.erase, self.rename])()
        restart()

    def restore(self):
        writing.write(self.folder / "site.zip")
        with connection.constraint_checks_disabled(), connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f'DROP TABLE "{table}"')
        shutil.rmtree(self.media)
        restoring.restore(self.folder / "site.zip")
        restart()
        self.bring()

    def answer_questions(self):
        """Accepts a photo under a second record of its person, and never under anyone else's."""
        for row in Enrolment.objects.exclude(image=""):
            person = self.shown_in[row.sha256]
            is_theirs = self.people_of(row.subject) <= {person} and not row.subject.consent_ended
            enrolment.answer(self.admin, row, 0 if is_theirs else None)
            work()

    def check(self):
        assert all(len(self.people_of(subject)) <= 1 for subject in Subject.objects.all())
        searchable = {self.shown_in[photo.sha256] for photo in Photo.objects.consenting()}
        assert not searchable & self.gone
        found = self.search(self.photo(min(self.gone or PEOPLE)), top=100)
        candidates = found.faces.first().candidates.all()
        assert {self.shown_in[one.photo.sha256] for one in candidates} == searchable


@pytest.mark.parametrize("seed", [1, 2])
def test_nobody_who_left_is_a_candidate_and_no_subject_is_two_people(
    zoo, admin, search, tmp_path, settings, seed
):
    walk = Walk(seed, admin, search, tmp_path, settings.MEDIA_ROOT)
    steps = ["enrol", "enrol", "restart", *walk.random.sample(STEPS * 2, 16)]
    steps.insert(walk.random.randrange(12, 18), "restore")
    for step in steps:
        print(step)
        getattr(walk, step)()
        work()
        walk.answer_questions()
        walk.check()
    assert len(walk.gone) >= 2
