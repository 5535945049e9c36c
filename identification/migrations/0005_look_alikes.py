"""Store each face's thresholds, and convert templates from four views to two."""

import numpy as np
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_AT_ONCE = 1000
_WHOLE, _EYES_PAINTED = 0, 2
_USUAL_SHARPNESS, _BLURRED = 0.4, 0.15
_UNKNOWN_NORM = 0


def convert_templates(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Keep the two views that are still used, so that searches go on until the re-index ends."""
    stored_template = apps.get_model("identification", "StoredTemplate")
    ids = list(stored_template.objects.values_list("pk", flat=True))
    for start in range(0, len(ids), _AT_ONCE):
        rows = stored_template.objects.filter(pk__in=ids[start : start + _AT_ONCE])
        for pk, packed, faults in list(rows.values_list("pk", "vectors", "photo__faults")):
            if not packed:
                continue
            views = np.frombuffer(packed, "<f4").reshape(4, -1)
            sharpness = _BLURRED if "blurred" in faults else _USUAL_SHARPNESS
            numbers = [sharpness, _UNKNOWN_NORM, *views[_WHOLE], *views[_EYES_PAINTED]]
            stored_template.objects.filter(pk=pk).update(vectors=np.array(numbers, "<f4").tobytes())
    apps.get_model("identification", "Index").objects.exclude(recogniser="").update(converted=True)


def forget_templates(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Going back, drop the vectors. The earlier code then makes them again from the photos."""
    apps.get_model("identification", "StoredTemplate").objects.update(vectors=b"")
    apps.get_model("identification", "Index").objects.update(recogniser="")


class Migration(migrations.Migration):
    dependencies = [("identification", "0004_external_ids")]

    operations = [
        migrations.AddField("index", "converted", models.BooleanField(default=False)),
        migrations.AddField("probeface", "allowance", models.FloatField(null=True)),
        migrations.AddField("probeface", "match_threshold", models.FloatField(null=True)),
        migrations.AddField("probeface", "review_threshold", models.FloatField(null=True)),
        migrations.RunPython(convert_templates, forget_templates),
    ]
