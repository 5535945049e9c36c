"""Give two tables and a column clearer names."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("training", "0001_initial")]

    operations = [
        migrations.RenameModel("Image", "DatasetImage"),
        migrations.RenameModel("Mistake", "WorstImage"),
        migrations.RenameField("DatasetImage", "doubt", "uncertainty"),
    ]
