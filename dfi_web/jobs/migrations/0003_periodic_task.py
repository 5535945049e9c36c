from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_workers_and_chores")]

    operations = [migrations.RenameModel("Chore", "PeriodicTask")]
