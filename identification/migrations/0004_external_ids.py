"""Give subjects an id of their own, and let them share a name."""

from typing import Any

from django.db import migrations, models

from identification.files import names


def renew_keys(apps: Any, schema_editor: Any) -> None:
    """In 0.1.0, invisible characters were part of a name's key."""
    Subject = apps.get_model("identification", "Subject")
    for pk, name, key in list(Subject.objects.values_list("pk", "name", "key")):
        if (new := names.key(name)) != key:
            Subject.objects.filter(pk=pk).update(key=new)
            namesakes = Subject.objects.filter(key=new)
            namesakes.update(has_namesake=namesakes.count() > 1)
    Gallery = apps.get_model("identification", "NamedGallery")
    for pk, name in list(Gallery.objects.values_list("pk", "name")):
        if not Gallery.objects.filter(key=names.key(name)).exists():
            Gallery.objects.filter(pk=pk).update(key=names.key(name))


class Migration(migrations.Migration):
    dependencies = [
        ("identification", "0003_pinned_index"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="namedgallery",
            options={"ordering": ["key", "pk"]},
        ),
        migrations.AlterModelOptions(
            name="subject",
            options={"ordering": ["key", "pk"]},
        ),
        migrations.AddField(
            model_name="subject",
            name="external_id",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="subject",
            name="external_key",
            field=models.CharField(
                blank=True, editable=False, max_length=300, null=True, unique=True
            ),
        ),
        migrations.AddField(
            model_name="subject",
            name="has_namesake",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="subject",
            name="key",
            field=models.CharField(db_index=True, editable=False, max_length=600),
        ),
        migrations.RunPython(renew_keys, migrations.RunPython.noop),
    ]
