"""The tables of imports, and of the people that each one lists."""

from dataclasses import asdict

from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from dfi_web.jobs.models import State
from identification.files import names
from identification.files.layouts import Layout
from identification.files.people import Person
from identification.models.subjects import Subject

LAYOUTS = [
    (Layout.DETECT.value, "Detect it"),
    (Layout.FOLDERS.value, "A folder a person"),
    (Layout.GROUPS.value, "A folder a person, inside departments"),
    (Layout.FILES.value, "A file a person"),
]


class Import(models.Model):
    """One export on its way in. A preview's job only plans it, and a second job carries it out."""

    id = models.UUIDField(primary_key=True)  # its first job's
    job = models.OneToOneField("jobs.Job", models.CASCADE, related_name="people_import")
    is_preview = models.BooleanField(default=False)  # until it is confirmed
    is_planned = models.BooleanField(default=False)
    archive = models.FileField(upload_to=RandomName("uploads"), blank=True)  # while a preview
    layout = models.CharField(max_length=10, default="detect")
    code_page = models.CharField(max_length=10, blank=True)
    unused_columns = models.JSONField(default=list)
    leavers = models.JSONField(default=list)  # the subjects whose consent it has yet to end
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"Import {self.pk}"

    def get_absolute_url(self) -> str:
        """Return the address of its preview or report."""
        return reverse("import", args=[self.pk])

    @property
    def awaits_confirmation(self) -> bool:
        """Whether this is a finished preview."""
        return self.is_preview and self.job.state == State.DONE


class Standing(models.TextChoices):
    """How a person in an export stands to the subjects."""

    NEW = "new", "New"
    CHANGED = "changed", "Changed"
    UNCHANGED = "unchanged", "Unchanged"
    IN_DOUBT = "in_doubt", "In doubt"
    LEFT_OUT = "left_out", "Left out"


class ImportEntry(models.Model):
    """One person of an export, and whom the import takes them for."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="entries")
    details = models.JSONField(default=dict)  # a `Person`; empty for someone who was erased
    key = models.CharField(max_length=600, blank=True)  # of the name
    checksums = models.JSONField(default=list)  # the SHA-256 of each of their files
    standing = models.CharField(max_length=10, choices=Standing)
    message = models.TextField(blank=True)
    subject = models.ForeignKey(Subject, models.CASCADE, null=True, related_name="import_entries")
    choices = models.JSONField(default=list)  # the subjects that someone in doubt may be
    was_erased = models.BooleanField(default=False)
    is_answered = models.BooleanField(default=False)  # a user has said who this is
    is_done = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Entry {self.pk}"

    @property
    def person(self) -> Person:
        """What the export says about them."""
        return Person(**self.details)

    @person.setter
    def person(self, person: Person) -> None:
        self.details = asdict(person)
        self.key = names.key(person.name)[:600]

    def anonymise(self) -> None:
        """Drop all that says who this is, as they were erased. It does not save."""
        where = f" ({self.person.where})" if self.person.where else ""
        self.message = f"Someone who was erased is left out{where}. A preview can enrol them anew."
        self.person = Person(where=self.person.where)
        self.checksums = []
        self.choices = []
        self.standing = Standing.IN_DOUBT
        self.was_erased = True
        self.is_answered = False
