"""What imports remember about a subject, kept as digests so that it can outlast an erasure."""

import secrets

from django.db import models

from identification.models.subjects import Subject


class TraceKind(models.TextChoices):
    """What a trace is the digest of."""

    EXTERNAL_ID = "external_id"  # one that they once had
    NAME = "name"  # one that they once had, or that an export gave them
    PLACE = "place"  # their folder or file in an export, with its department
    LABEL = "label"  # the same without the department
    PHOTO = "photo"  # a file that was enrolled, deleted or discarded
    BAD_FILE = "bad_file"  # a file that could not be enrolled
    DETAIL = "detail"  # something that a sheet said, which is applied only once


IDENTIFYING = (TraceKind.EXTERNAL_ID, TraceKind.NAME, TraceKind.PLACE, TraceKind.LABEL)


class Trace(models.Model):
    """One thing by which an import knows a subject. With no subject, it marks an erasure."""

    subject = models.ForeignKey(Subject, models.CASCADE, null=True, related_name="traces")
    kind = models.CharField(max_length=20, choices=TraceKind)
    digest = models.CharField(max_length=32)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["digest", "kind", "subject"], name="one_trace")
        ]

    def __str__(self) -> str:
        return f"Trace {self.pk}"


def new_salt() -> str:
    """Draw a site's salt."""
    return secrets.token_hex(16)


class TraceSalt(models.Model):
    """One row: the key of this site's digests. It is no setting, so that backups carry it."""

    value = models.CharField(max_length=32, default=new_salt)

    def __str__(self) -> str:
        return "Salt"
