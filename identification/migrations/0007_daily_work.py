"""Add verifications, references, reviews and webhooks."""

import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import identification.models.webhooks


class Migration(migrations.Migration):
    dependencies = [
        ("identification", "0006_imports_and_traces"),
    ]

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=500)),
                (
                    "secret",
                    models.CharField(
                        default=identification.models.webhooks.new_secret, max_length=100
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="probeface",
            name="note",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="probeface",
            name="reviewed",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="probeface",
            name="reviewer",
            field=models.CharField(blank=True, max_length=150),
        ),
        migrations.AddField(
            model_name="probeface",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="search",
            name="burst_files",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="search",
            name="claimed",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="verifications",
                to="identification.subject",
            ),
        ),
        migrations.AddField(
            model_name="search",
            name="keep_photo",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="search",
            name="kind",
            field=models.CharField(
                choices=[("identify", "Identify"), ("verify", "Verify")],
                default="identify",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="search",
            name="reference",
            field=models.CharField(blank=True, db_index=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="probeface",
            name="decision",
            field=models.CharField(
                choices=[("match", "Match"), ("review", "Review"), ("no_match", "No match")],
                db_index=True,
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                ("event", models.CharField(max_length=30)),
                ("faces", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("answer", models.CharField(blank=True, max_length=200)),
                ("due", models.DateTimeField(default=django.utils.timezone.now)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "search",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="identification.search",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="identification.webhook",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
    ]
