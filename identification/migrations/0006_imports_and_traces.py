"""Record imports and their people, and what an import knows a subject by."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import dfi_web.common.storage
import identification.models.traces


def record_earlier_imports(apps: Any, schema_editor: Any) -> None:
    """In 0.1.0, an import was only a job, and one that stopped early left rows waiting."""
    Import = apps.get_model("identification", "Import")
    Enrolment = apps.get_model("identification", "Enrolment")
    for job in apps.get_model("jobs", "Job").objects.filter(task="identification.import"):
        Import.objects.create(id=job.pk, job=job)
        Import.objects.filter(id=job.pk).update(created=job.created)
        if job.ended:
            unreached = Enrolment.objects.filter(job=job, state="waiting")
            unreached.update(state="refused", message="The import stopped before this file.")


class Migration(migrations.Migration):
    dependencies = [
        ("identification", "0005_look_alikes"),
        ("jobs", "0004_idempotency_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="TraceSalt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "value",
                    models.CharField(default=identification.models.traces.new_salt, max_length=32),
                ),
            ],
        ),
        migrations.AddField(
            model_name="enrolment",
            name="answer_job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="jobs.job",
            ),
        ),
        migrations.AlterField(
            model_name="enrolment",
            name="resembles",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="identification.subject",
            ),
        ),
        migrations.AlterField(
            model_name="enrolment",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("enrolled", "Enrolled"),
                    ("which_face", "Which face?"),
                    ("looks_like_another", "Looks like another subject"),
                    ("unlike_subject", "Unlike their other photos"),
                    ("duplicate", "Already enrolled"),
                    ("refused", "Not enrolled"),
                ],
                db_index=True,
                default="waiting",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="subject",
            name="consent_purpose",
            field=models.TextField(),
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("is_preview", models.BooleanField(default=False)),
                ("is_planned", models.BooleanField(default=False)),
                (
                    "archive",
                    models.FileField(
                        blank=True, upload_to=dfi_web.common.storage.RandomName("uploads")
                    ),
                ),
                ("layout", models.CharField(default="detect", max_length=10)),
                ("code_page", models.CharField(blank=True, max_length=10)),
                ("unused_columns", models.JSONField(default=list)),
                ("leavers", models.JSONField(default=list)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="people_import",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-created"],
            },
        ),
        migrations.CreateModel(
            name="ImportEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("details", models.JSONField(default=dict)),
                ("key", models.CharField(blank=True, max_length=600)),
                ("checksums", models.JSONField(default=list)),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("changed", "Changed"),
                            ("unchanged", "Unchanged"),
                            ("in_doubt", "In doubt"),
                            ("left_out", "Left out"),
                        ],
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("choices", models.JSONField(default=list)),
                ("was_erased", models.BooleanField(default=False)),
                ("is_answered", models.BooleanField(default=False)),
                ("is_done", models.BooleanField(default=False)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="identification.import",
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="import_entries",
                        to="identification.subject",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="enrolment",
            name="entry",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="enrolments",
                to="identification.importentry",
            ),
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("external_id", "External Id"),
                            ("name", "Name"),
                            ("place", "Place"),
                            ("label", "Label"),
                            ("photo", "Photo"),
                            ("bad_file", "Bad File"),
                            ("detail", "Detail"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                (
                    "subject",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traces",
                        to="identification.subject",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("digest", "kind", "subject"), name="one_trace")
                ],
            },
        ),
        migrations.RunPython(record_earlier_imports, migrations.RunPython.noop),
    ]
