"""Record in a field, not in a sentence, whether an upgrade may replace the model."""

from typing import Any

from django.db import migrations, models


def pin_chosen_models(apps: Any, schema_editor: Any) -> None:
    """In 0.1.0, an index outlasted an upgrade if it had a calibration note."""
    Index = apps.get_model("identification", "Index")
    Index.objects.exclude(calibration_note="").update(pinned=True)


class Migration(migrations.Migration):
    dependencies = [("identification", "0002_distinct_names")]

    operations = [
        migrations.RenameModel("Revision", "SubjectChange"),
        migrations.RenameField("SubjectChange", "number", "revision"),
        migrations.AddField("Index", "pinned", models.BooleanField(default=False)),
        migrations.RunPython(pin_chosen_models, migrations.RunPython.noop),
    ]
